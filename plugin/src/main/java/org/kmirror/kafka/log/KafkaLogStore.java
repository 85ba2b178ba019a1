package org.kmirror.kafka.log;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import kafka.server.ReplicaManager;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.apache.kafka.common.errors.KafkaStorageException;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Leadership;
import org.kmirror.engine.LogStore;
import org.kmirror.engine.PartitionId;
import org.kmirror.kafka.TopicIds;
import org.kmirror.kafka.tails.Tails;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes the engine's calls off its thread, and runs those of each partition in order. */
final class KafkaLogStore implements LogStore {
  private static final Logger LOG = LoggerFactory.getLogger(KafkaLogStore.class);
  private static final int READ_BYTES_MAX = 16 << 20;

  private final ReplicaManager replicas;
  private final Tails tails;
  private final CleanupCalls cleanup;
  private final Transactions transactions;
  private final Executor quick;
  // For what copies or syncs whole segments, so that it holds up no other partition's appends.
  private final Executor slow;
  private final MirroredProducerIds producerIds;
  private final FirstAppends firstAppends;

  private interface Call<T> {
    T on(LeaderLog log) throws IOException;
  }

  private interface Command {
    void on(LeaderLog log) throws IOException;
  }

  KafkaLogStore(
      ReplicaManager replicas,
      Tails tails,
      CleanupCalls cleanup,
      Transactions transactions,
      ClusterMetadata metadata,
      Executor quick,
      Executor slow) {
    this.replicas = replicas;
    this.tails = tails;
    this.cleanup = cleanup;
    this.transactions = transactions;
    this.quick = quick;
    this.slow = slow;
    producerIds = new MirroredProducerIds(metadata);
    firstAppends = new FirstAppends(metadata);
  }

  @Override
  public CompletableFuture<Description> describe(Leadership leadership) {
    return call(leadership, quick, LeaderLog::describe);
  }

  @Override
  public CompletableFuture<ByteBuffer> read(Leadership leadership, long offset, int maxBytes) {
    return call(leadership, quick, log -> log.read(offset, Math.min(maxBytes, READ_BYTES_MAX)))
        .thenCompose(Function.identity());
  }

  @Override
  public CompletableFuture<Appended> append(
      Leadership leadership, long expectedEnd, ByteBuffer batches) {
    CompletableFuture<MirrorPartition> turn = new CompletableFuture<>();
    CompletableFuture<Void> noted = turn.thenCompose(partition -> note(partition, batches));
    return call(
        leadership,
        quick,
        partition -> {
          turn.complete(partition);
          return noted.thenCompose(done -> Pace.pause(partition, quick));
        },
        log -> {
          Throwable failure = noted.handle((done, e) -> e).join();
          if (failure != null) {
            throw HostException.from(failure);
          }
          return log.append(expectedEnd, batches);
        });
  }

  /** What the cluster's metadata must hold before any replica holds these batches. */
  private CompletableFuture<Void> note(MirrorPartition partition, ByteBuffer batches) {
    return CompletableFuture.allOf(
        producerIds.beforeAppend(batches), firstAppends.beforeAppend(partition));
  }

  @Override
  public CompletableFuture<Void> cut(
      Leadership leadership,
      long expectedEnd,
      long offset,
      OptionalLong preserveFrom,
      List<Long> kept) {
    return command(
        leadership, slow, log -> log.cut(expectedEnd, offset, preserveFrom, kept, tails));
  }

  @Override
  public CompletableFuture<Void> restart(Leadership leadership, long expectedEnd, long offset) {
    return command(leadership, slow, log -> log.restart(expectedEnd, offset));
  }

  @Override
  public CompletableFuture<Long> trim(Leadership leadership, long offset) {
    return call(leadership, quick, log -> log.trim(offset));
  }

  @Override
  public CompletableFuture<List<Integer>> awaitReplicas(
      Leadership leadership, ReplicaSet set, Duration timeout) {
    return call(leadership, quick, log -> log.awaitReplicas(set, timeout, quick))
        .thenCompose(Function.identity());
  }

  @Override
  public CompletableFuture<List<OpenTransaction>> listOpenTransactions(Leadership leadership) {
    return call(leadership, quick, LeaderLog::openTransactions);
  }

  @Override
  public CompletableFuture<Void> setWritable(Leadership leadership, boolean writable) {
    return command(leadership, quick, log -> log.setWritable(writable));
  }

  @Override
  public CompletableFuture<Void> allowCompaction(Leadership leadership, long end) {
    return command(leadership, quick, log -> log.allowCompaction(end));
  }

  @Override
  public CompletableFuture<Void> allowUploads(Leadership leadership, long end) {
    return command(leadership, quick, log -> log.allowUploads(end));
  }

  @Override
  public CompletableFuture<CleanupExtent> holdCleanup(Leadership leadership) {
    return call(leadership, quick, LeaderLog::holdCleanup).thenCompose(Function.identity());
  }

  @Override
  public CompletableFuture<Void> preserve(Leadership leadership, long begin, long end) {
    return command(leadership, slow, log -> log.preserve(begin, end, tails));
  }

  @Override
  public CompletableFuture<List<Long>> awaitGuard(Leadership leadership) {
    return call(leadership, quick, LeaderLog::awaitGuard);
  }

  @Override
  public CompletableFuture<Void> setAckLimit(Leadership leadership, long limit, boolean refuses) {
    return command(leadership, quick, log -> log.setAckLimit(limit, refuses));
  }

  @Override
  public CompletableFuture<Void> abortTransactions(List<Long> ids) {
    return CompletableFuture.runAsync(() -> transactions.abort(ids), quick);
  }

  @Override
  public CompletableFuture<List<PreservedTail>> listPreservedTails() {
    return onTails(tails::list);
  }

  @Override
  public CompletableFuture<ByteBuffer> readPreservedTail(
      PartitionId partition, long id, long position, int maxBytes) {
    int bytes = Math.min(maxBytes, READ_BYTES_MAX);
    return onTails(() -> tails.holding(partition, id).read(id, position, bytes));
  }

  @Override
  public CompletableFuture<Void> purgePreservedTail(PartitionId partition, long id) {
    return onTails(
        () -> {
          tails.holding(partition, id).purge(partition, id);
          return null;
        });
  }

  private CompletableFuture<Void> command(Leadership leadership, Executor on, Command command) {
    return call(
        leadership,
        on,
        log -> {
          command.on(log);
          return null;
        });
  }

  private <T> CompletableFuture<T> call(Leadership leadership, Executor on, Call<T> call) {
    return call(leadership, on, partition -> CallQueue.NO_PAUSE, call);
  }

  private <T> CompletableFuture<T> call(
      Leadership leadership,
      Executor on,
      Function<MirrorPartition, CompletableFuture<?>> pause,
      Call<T> call) {
    PartitionId id = leadership.partition();
    TopicIdPartition name =
        new TopicIdPartition(TopicIds.toKafka(leadership.topicId()), id.partition(), id.topic());
    MirrorPartition partition = MirrorPartition.find(replicas, name).orElse(null);
    if (partition == null) {
      return CompletableFuture.failedFuture(LeaderLog.fenced(leadership));
    }
    LeaderLog log = new LeaderLog(replicas, partition, leadership, cleanup);
    CompletableFuture<T> result = new CompletableFuture<>();
    partition.calls.add(
        on, () -> pause.apply(partition), () -> complete(result, () -> call.on(log)));
    return result;
  }

  private <T> CompletableFuture<T> onTails(Callable<T> call) {
    CompletableFuture<T> result = new CompletableFuture<>();
    slow.execute(() -> complete(result, call));
    return result;
  }

  private static <T> void complete(CompletableFuture<T> result, Callable<T> call) {
    try {
      result.complete(call.call());
    } catch (HostException e) {
      result.completeExceptionally(e);
    } catch (CorruptRecordException e) {
      result.completeExceptionally(new HostException(Kind.CORRUPT, e.getMessage(), e));
    } catch (IOException | KafkaStorageException e) {
      result.completeExceptionally(new HostException(Kind.OUTCOME_UNKNOWN, e.toString(), e));
    } catch (Throwable e) {
      LOG.error("A call on Kafka's log failed unexpectedly", e);
      result.completeExceptionally(e);
    }
  }
}
