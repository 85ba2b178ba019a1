package org.kmirror.kafka.disks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import kafka.cluster.Partition;
import kafka.server.ReplicaManager;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.KafkaStorageException;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.Internals;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Begins a replica's move to another log directory anew, whenever its copy may be out of date.
 *
 * <p>Kafka copies the log into a future log, and swaps the two once their ends are equal. It tells
 * by leader epochs whether the log was truncated meanwhile. A mirror may refill the same offsets in
 * the same epochs, so the copy of a log that it has truncated proves nothing, and is thrown away.
 */
public final class DiskMoves {
  private static final Logger LOG = LoggerFactory.getLogger(DiskMoves.class);
  private static final Internals.Field<Object> STATE_LOCK =
      Internals.field(ReplicaManager.class, "replicaStateChangeLock", Object.class);

  private final ReplicaManager replicas;
  private final Disks disks;
  private final Executor executor;
  // The moves that were under way when the broker last ran.
  private final Map<TopicPartition, HeldCopy> interrupted = new ConcurrentHashMap<>();

  /** Must be made before Kafka loads its logs, since it may then swap a copy in unasked. */
  public DiskMoves(ReplicaManager replicas, Disks disks, Executor executor) {
    this.replicas = replicas;
    this.disks = disks;
    this.executor = executor;
    disks.inEach(HeldCopy::releaseAllIn);
    disks.inEach(this::holdCopies);
  }

  /**
   * Call it before the partition gets its log. It throws if a held copy is all that can be read of
   * it, since the controller may name the copy's disk, where Kafka would make an empty log.
   */
  public void checkOriginal(TopicPartition partition, Uuid topicId) {
    HeldCopy copy = interrupted.get(partition);
    if (copy != null && disks.hasFailed(copy.source()) && copy.isOf(topicId, disks.failures())) {
      String message =
          String.format(
              "%s stays offline: %s has failed, and the copy that a move made is kept in %s."
                  + " Repair that disk or remove it from log.dirs, and restart the broker",
              partition, copy.source(), copy.folder());
      LOG.error(message);
      throw new KafkaStorageException(message);
    }
  }

  /** Call it once the partition has its log. It throws likewise, if the disk has just failed. */
  public void resume(TopicPartition partition, Uuid topicId) {
    checkOriginal(partition, topicId);
    HeldCopy copy = interrupted.remove(partition);
    if (copy != null) {
      executor.execute(
          () -> {
            delete(copy);
            begin(partition, copy.target().toString());
          });
    }
  }

  /** The broker is no longer to have that replica. It does not block. */
  public void forget(TopicPartition partition) {
    HeldCopy copy = interrupted.remove(partition);
    if (copy != null) {
      executor.execute(() -> delete(copy));
    }
  }

  /** Replaces that future log with an empty one, unless its move is over. It does not block. */
  public void restart(Partition partition, UnifiedLog outdated) {
    TopicPartition name = partition.topicPartition();
    executor.execute(
        () -> {
          synchronized (STATE_LOCK.get(replicas)) {
            if (partition.futureLog().contains(outdated)) {
              // First, since that thread would not survive the loss of its future log.
              replicas
                  .replicaAlterLogDirsManager()
                  .removeFetcherForPartitions(CollectionConverters.asScala(Set.of(name)));
              partition.removeFutureLocalReplica(true);
              replicas.logManager().resumeCleaning(name);
              begin(name, outdated.parentDir());
            }
          }
        });
  }

  private void begin(TopicPartition partition, String target) {
    var request = CollectionConverters.asScala(Map.of(partition, target));
    Errors error = replicas.alterReplicaLogDirs(request).apply(partition);
    if (error == Errors.NONE) {
      LOG.info("The move of {} to {} has begun again", partition, target);
    } else {
      LOG.warn("The move of {} to {} is cancelled: {}", partition, target, error.message());
    }
  }

  private void delete(HeldCopy copy) {
    try {
      copy.delete();
    } catch (IOException e) {
      String message = "Cannot delete " + copy.folder();
      disks.failures().maybeAddOfflineLogDir(copy.target().toString(), message, e);
    }
  }

  // One whose original is on a failed disk is left to Kafka: it may be all that there is.
  private void holdCopies(Path directory) throws IOException {
    for (Path copy : HeldCopy.futureLogsIn(directory)) {
      TopicPartition partition = UnifiedLog.parseTopicPartitionName(copy.toFile());
      String original = UnifiedLog.logDirName(partition);
      Optional<Path> source =
          disks.online().stream().filter(it -> Files.isDirectory(it.resolve(original))).findFirst();
      if (source.isPresent()) {
        interrupted.put(partition, HeldCopy.hold(copy, source.get()));
      }
    }
  }
}
