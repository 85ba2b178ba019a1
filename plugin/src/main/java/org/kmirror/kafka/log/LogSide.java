package org.kmirror.kafka.log;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import kafka.server.BrokerServer;
import kafka.server.ReplicaManager;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.image.LocalReplicaChanges;
import org.apache.kafka.image.MetadataDelta;
import org.kmirror.engine.Engine;
import org.kmirror.engine.LogStore;
import org.kmirror.engine.PartitionId;
import org.kmirror.kafka.Daemons;
import org.kmirror.kafka.MirrorTopics;
import org.kmirror.kafka.disks.DiskMoves;
import org.kmirror.kafka.disks.Disks;
import org.kmirror.kafka.tails.Tails;
import org.kmirror.kafka.tier.TierHooks;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** All that the plug-in does to one broker's partitions. */
public final class LogSide implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LogSide.class);
  private static final int SLOW_THREADS = 4;
  private static final long IDLE_SECONDS = 60;
  private static final long CLOSE_SECONDS = 30;

  /** Reaches {@link #serveCleanup} on another broker. */
  public interface Brokers {
    /** Fails as unsupported if that broker's plug-in does not know the call. */
    CompletableFuture<byte[]> call(int broker, byte[] request);
  }

  private final int nodeId;
  private final PartitionMap partitions;
  private final DiskMoves moves;
  private final UnfinishedResets resets;
  private final ExecutorService quick;
  private final ExecutorService slow;
  private final ExecutorService cleanupThreads;
  private final CleanupService cleanup;
  private final LogStore logStore;
  private volatile Engine engine;

  /** Takes a broker that has its replica manager but no logs yet. */
  public LogSide(
      BrokerServer broker, MirrorTopics topics, Brokers others, ClusterMetadata metadata) {
    nodeId = broker.config().nodeId();
    quick = pool("kmirror-log", broker.config().numIoThreads());
    slow = pool("kmirror-tail", SLOW_THREADS);
    cleanupThreads = pool("kmirror-cleanup", SLOW_THREADS);
    ReplicaManager replicas = broker.replicaManager();
    Disks disks = new Disks(broker);
    final Tails tails = new Tails(disks);
    // Not one of our pools, which once closed would run it under the caller's locks.
    Executor later = task -> broker.kafkaScheduler().scheduleOnce("kmirror-move", task);
    moves = new DiskMoves(replicas, disks, later);
    Checkpoints checkpoints = new Checkpoints(broker, disks);
    resets = new UnfinishedResets(broker);
    Refusals refusals = new Refusals();
    Refusals.hideFrom(replicas);
    partitions =
        new PartitionMap(
            id ->
                new MirrorPartition(
                    id,
                    broker,
                    new WriteGate(id, topics, refusals),
                    new WriteGuard(id, topics, refusals),
                    new ReplicaCleanup(id, topics, nodeId),
                    tails,
                    checkpoints,
                    resets,
                    moves,
                    new PartitionOrigin(id, nodeId, metadata),
                    this::committed));
    partitions.installIn(replicas);
    if (broker.remoteLogManagerOpt().isDefined()) {
      TierHooks.installIn(
          broker.remoteLogManagerOpt().get(),
          id -> MirrorPartition.find(replicas, id).map(partition -> partition.tier));
    }
    cleanup =
        new CleanupService(replicas, topics, HeldCleaner.installIn(broker, disks), cleanupThreads);
    Brokers all = (id, request) -> id == nodeId ? serveCleanup(request) : others.call(id, request);
    CleanupCalls cleanupCalls = new CleanupCalls(all, topics, cleanupThreads);
    logStore =
        new KafkaLogStore(
            replicas, tails, cleanupCalls, new Transactions(broker), metadata, quick, slow);
  }

  /** Answers {@link Brokers#call}, whose sender must be a broker. It does not block. */
  public CompletableFuture<byte[]> serveCleanup(byte[] request) {
    return cleanup.serve(request);
  }

  /** Call it on the metadata loader's thread, before Kafka acts on the same delta. */
  public void beforeImage(MetadataDelta delta) {
    if (delta.topicsDelta() != null) {
      LocalReplicaChanges changes = delta.topicsDelta().localChanges(nodeId);
      changes.deletes().forEach(moves::forget);
      partitions.expect(delta.topicsDelta(), changes);
    }
  }

  /** For the engine's host. */
  public LogStore logStore() {
    return logStore;
  }

  /** From now on, tells {@code engine} when a high watermark moves. */
  public void start(Engine engine) {
    this.engine = engine;
  }

  /** Waits for the calls in flight. Call it once the engine is closed, before Kafka shuts down. */
  @Override
  public void close() {
    engine = null;
    // Never shutdownNow(): an interrupt closes the segment that the thread is using.
    quick.shutdown();
    slow.shutdown();
    cleanupThreads.shutdown();
    try {
      if (!quick.awaitTermination(CLOSE_SECONDS, TimeUnit.SECONDS)
          || !slow.awaitTermination(CLOSE_SECONDS, TimeUnit.SECONDS)) {
        LOG.warn("Shutting down while a mirror still writes to the disk");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return;
    }
    resets.finishAll();
  }

  private void committed(TopicPartition partition, long end) {
    Engine listener = engine;
    if (listener != null) {
      listener.onCommitted(new PartitionId(partition.topic(), partition.partition()), end);
    }
  }

  // Once it is shut down, the thread that ends one call of a partition runs the next.
  private static ExecutorService pool(String name, int threads) {
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(
            threads,
            threads,
            IDLE_SECONDS,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            Daemons.named(name),
            (task, closed) -> task.run());
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }
}
