package org.kmirror.kafka.log;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.locks.Lock;
import java.util.stream.Collectors;
import kafka.server.BrokerServer;
import kafka.server.ReplicaManager;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.storage.internals.log.LogCleanerManager;
import org.apache.kafka.storage.internals.log.LogCleaningAbortedException;
import org.apache.kafka.storage.internals.log.LogCleaningException;
import org.apache.kafka.storage.internals.log.LogCleaningState;
import org.apache.kafka.storage.internals.log.LogToClean;
import org.apache.kafka.storage.internals.log.PreCleanStats;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.Internals;

/**
 * Passes all of Kafka's retention and compaction through each partition's {@link ReplicaCleanup}. A
 * log that has no partition yet is left alone. No topic's settings are touched.
 */
final class HeldCleanerManager extends LogCleanerManager {
  private static final Internals.Field<Lock> LOCK =
      Internals.field(LogCleanerManager.class, "lock", Lock.class);
  private static final Internals.Field<Map<TopicPartition, LogCleaningState>> BUSY =
      Internals.field(LogCleanerManager.class, "inProgress", Map.class);
  private static final Internals.Method<Long> OVERDUE_MS =
      Internals.method(
          LogCleanerManager.class,
          "maxCompactionDelay",
          long.class,
          UnifiedLog.class,
          long.class,
          long.class);

  private final ReplicaManager replicas;
  private final Map<TopicPartition, UnifiedLog> logs;
  private final Map<TopicPartition, ReplicaCleanup> compacting = new ConcurrentHashMap<>();

  HeldCleanerManager(
      BrokerServer broker, List<File> directories, ConcurrentMap<TopicPartition, UnifiedLog> logs) {
    super(directories, logs, broker.logDirFailureChannel());
    this.replicas = broker.replicaManager();
    this.logs = logs;
  }

  // Retention. These two do the deleting themselves, and leave their callers nothing: a topic could
  // join a mirror between being listed and being deleted from.

  @Override
  public List<Map.Entry<TopicPartition, UnifiedLog>> pauseCleaningForNonCompactedPartitions() {
    List<Map.Entry<TopicPartition, UnifiedLog>> paused =
        super.pauseCleaningForNonCompactedPartitions();
    try {
      for (Map.Entry<TopicPartition, UnifiedLog> entry : paused) {
        deleteOldSegments(entry.getValue());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      resumeCleaning(paused.stream().map(Map.Entry::getKey).collect(Collectors.toSet()));
    }
    return List.of();
  }

  @Override
  public Map<TopicPartition, UnifiedLog> deletableLogs() {
    Map<TopicPartition, UnifiedLog> taken = super.deletableLogs();
    try {
      for (UnifiedLog log : taken.values()) {
        try {
          deleteOldSegments(log);
        } catch (IOException | RuntimeException e) {
          throw uncleanable(log, e);
        }
      }
    } finally {
      doneDeleting(List.copyOf(taken.keySet()));
    }
    return Map.of();
  }

  private void deleteOldSegments(UnifiedLog log) throws IOException {
    Optional<MirrorPartition> partition = partitionOf(log);
    if (partition.isPresent()) {
      partition.get().tier.retain(log, () -> partition.get().cleanup.deleteOldSegments(log));
    }
  }

  // Compaction.

  @Override
  public Optional<LogToClean> grabFilthiestCompactedLog(Time time, PreCleanStats stats) {
    while (true) {
      Optional<LogToClean> chosen = grabAmongAllowed(time, stats);
      Optional<LogToClean> begun = chosen.flatMap(this::begin);
      if (chosen.isEmpty() || begun.isPresent()) {
        return begun;
      }
    }
  }

  // Kafka passes over the logs that are busy, so those that must wait seem so while it chooses.
  private Optional<LogToClean> grabAmongAllowed(Time time, PreCleanStats stats) {
    Map<TopicPartition, LogCleaningState> busy = BUSY.get(this);
    List<TopicPartition> hidden = new ArrayList<>();
    LOCK.get(this).lock();
    try {
      Map<TopicPartition, Long> checkpoints = allCleanerCheckpoints();
      logs.forEach(
          (name, log) -> {
            if (log.config().compact
                && !busy.containsKey(name)
                && mustWait(log, checkpoints.getOrDefault(name, 0L), time.milliseconds())) {
              busy.put(name, LogCleaningState.LOG_CLEANING_IN_PROGRESS);
              hidden.add(name);
            }
          });
      return super.grabFilthiestCompactedLog(time, stats);
    } finally {
      hidden.forEach(busy::remove);
      LOCK.get(this).unlock();
    }
  }

  // Whether Kafka would leave the log alone if it ended at its limit.
  private boolean mustWait(UnifiedLog log, long checkpoint, long now) {
    long limit = partitionOf(log).map(it -> it.cleanup.limit(it.getLeaderEpoch())).orElse(0L);
    if (limit == ReplicaCleanup.NO_LIMIT) {
      return false;
    }
    long start = log.logStartOffset();
    long dirty = checkpoint > log.logEndOffset() ? start : Math.max(checkpoint, start);
    if (limit <= dirty) {
      return true;
    }
    try {
      LogToClean part = new LogToClean(log, dirty, limit, false);
      return part.cleanableBytes() == 0
          || (part.cleanableRatio() <= log.config().minCleanableRatio
              && OVERDUE_MS.call(null, log, dirty, now) == 0);
    } catch (RuntimeException e) {
      // Kafka meets the same fault, and marks the log as uncleanable.
      return false;
    }
  }

  // Empty if the log's limit has dropped since it was chosen.
  private Optional<LogToClean> begin(LogToClean chosen) {
    UnifiedLog log = chosen.log();
    Optional<LogToClean> begun = Optional.empty();
    try {
      Optional<MirrorPartition> partition = partitionOf(log);
      if (partition.isPresent()) {
        ReplicaCleanup cleanup = partition.get().cleanup;
        begun = cleanup.beginCompaction(chosen, partition.get().getLeaderEpoch());
        begun.ifPresent(work -> compacting.put(log.topicPartition(), cleanup));
      }
      return begun;
    } catch (RuntimeException e) {
      throw uncleanable(log, e);
    } finally {
      if (begun.isEmpty()) {
        // Frees the log without moving its checkpoint.
        doneDeleting(List.of(log.topicPartition()));
      }
    }
  }

  @Override
  public void checkCleaningAborted(TopicPartition partition) {
    super.checkCleaningAborted(partition);
    if (compacting.get(partition).isCompactionAborted()) {
      throw new LogCleaningAbortedException();
    }
  }

  @Override
  public void doneCleaning(TopicPartition partition, File directory, long end) {
    compacting.remove(partition);
    super.doneCleaning(partition, directory, end);
  }

  /** Kafka calls this after a truncation, to lower the checkpoint of a topic that is compacted. */
  @Override
  public void maybeTruncateCheckpoint(File directory, TopicPartition partition, long offset) {
    Long checkpoint = allCleanerCheckpoints().get(partition);
    UnifiedLog log = logs.get(partition);
    if (checkpoint == null || log == null) {
      return;
    }
    if (log.isEmpty()) {
      updateCheckpoints(directory, Optional.empty(), Optional.of(partition));
    } else if (checkpoint > offset) {
      // It may be the only trace of what was compacted without the plug-in.
      partitionOf(log).ifPresent(it -> it.cleanup.mark.raise(log, checkpoint));
      super.maybeTruncateCheckpoint(directory, partition, offset);
    }
  }

  private Optional<MirrorPartition> partitionOf(UnifiedLog log) {
    return MirrorPartition.find(replicas, log.topicPartition())
        .filter(partition -> partition.unifiedLog().orElse(null) == log);
  }

  private static LogCleaningException uncleanable(UnifiedLog log, Exception cause) {
    return new LogCleaningException(log, cause.getMessage(), cause);
  }
}
