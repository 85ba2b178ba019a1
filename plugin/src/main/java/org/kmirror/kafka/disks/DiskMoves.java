package org.kmirror.kafka.disks;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import kafka.cluster.Partition;
import kafka.server.ReplicaManager;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.storage.internals.log.LogFileUtils;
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
  private final Executor executor;
  // Where each replica was going when the broker last ran.
  private final Map<TopicPartition, String> interrupted = new ConcurrentHashMap<>();

  /** Must be made before Kafka loads its logs, since it may then swap a copy in unasked. */
  public DiskMoves(ReplicaManager replicas, Disks disks, Executor executor) {
    this.replicas = replicas;
    this.executor = executor;
    disks.inEach(directory -> dropCopies(directory, disks.online()));
  }

  /** Call it once the partition has its log. It does not block. */
  public void resume(TopicPartition partition) {
    String target = interrupted.remove(partition);
    if (target != null) {
      executor.execute(() -> begin(partition, target));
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

  // One whose original is on a failed disk stays: it may be all that there is.
  private void dropCopies(Path directory, List<Path> online) throws IOException {
    List<File> copies;
    try (Stream<Path> files = Files.list(directory)) {
      copies =
          files
              .map(Path::toFile)
              .filter(file -> file.getName().endsWith(LogFileUtils.FUTURE_DIR_SUFFIX))
              .filter(File::isDirectory)
              .toList();
    }
    for (File copy : copies) {
      TopicPartition partition = UnifiedLog.parseTopicPartitionName(copy);
      String original = UnifiedLog.logDirName(partition);
      if (online.stream().anyMatch(other -> Files.isDirectory(other.resolve(original)))) {
        Path deleted = directory.resolve(UnifiedLog.logDeleteDirName(partition));
        Utils.atomicMoveWithFallback(copy.toPath(), deleted);
        interrupted.put(partition, directory.toString());
      }
    }
  }
}
