package org.kmirror.kafka.log;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.errors.KafkaStorageException;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.image.MetadataImage;
import org.apache.kafka.metadata.PartitionRegistration;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.Logs;
import org.kmirror.kafka.PlugInFeature;
import org.kmirror.kafka.TopicIds;
import org.kmirror.kafka.state.Slot;
import org.kmirror.kafka.state.StoredOrigin;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells whether a partition has never held a batch, on any replica.
 *
 * <p>The metadata shows that since a mirror made it. But the mirror reused an id, and a broker may
 * have slept through the deletion of an earlier topic with that id. Kafka would take that broker's
 * log for a replica of the new one. So each log of the new one gets a stamp before its first batch,
 * and a log without it is emptied, as the deletion should have done.
 */
final class PartitionOrigin {
  static final String STAMP = "kmirror.origin";

  private static final Logger LOG = LoggerFactory.getLogger(PartitionOrigin.class);

  private final UUID topicId;
  private final int partition;
  private final int self;
  private final ClusterMetadata metadata;
  private volatile boolean unsynced;

  PartitionOrigin(TopicIdPartition id, int self, ClusterMetadata metadata) {
    this.topicId = TopicIds.toEngine(id.topicId());
    this.partition = id.partition();
    this.self = self;
    this.metadata = metadata;
  }

  /** It turns false before any leader's first append, and stays so. */
  boolean isBlank() {
    return stored().filter(origin -> origin.blank().get(partition)).isPresent();
  }

  /**
   * Call it before the log leads or follows. {@code empty} drops all that the log holds.
   *
   * <p>Outside a mirror, Kafka alone may have built the replica, so it is only stamped. None is
   * left over by then, since a mirror is deleted only with every replica in sync.
   */
  void adopt(UnifiedLog log, boolean isInMirror, Runnable empty) {
    Path stamp = log.dir().toPath().resolve(STAMP);
    // Not Files.exists(): a stamp that cannot be looked up is not a missing one.
    if (stored().filter(origin -> partition >= origin.from()).isEmpty()
        || !Files.notExists(stamp)) {
      return;
    }
    try {
      if (log.logEndOffset() > 0 && isInMirror && isLeftOver()) {
        LOG.warn("Emptying {}: its batches are of a deleted topic", log.topicPartition());
        empty.run();
        log.flush(true);
        Utils.flushDir(stamp.getParent());
      }
      Files.createFile(stamp);
    } catch (IOException e) {
      throw storageFailure(log, e);
    }
    unsynced = true;
    if (!log.isEmpty()) {
      beforeAppend(log);
    }
  }

  /** Syncs a new stamp. Until now, that would have held up the broker's one metadata thread. */
  void beforeAppend(UnifiedLog log) {
    if (unsynced) {
      try {
        Utils.flushDir(log.dir().toPath());
      } catch (IOException e) {
        throw storageFailure(log, e);
      }
      unsynced = false;
    }
  }

  private static KafkaStorageException storageFailure(UnifiedLog log, IOException cause) {
    return Logs.failure(log, "Cannot write " + STAMP + " in " + log.dir(), cause);
  }

  /** Whatever became of its stamp, the only replica that has the new topic's batches keeps them. */
  private boolean isLeftOver() {
    MetadataImage image = metadata.image();
    PartitionRegistration state = image.topics().getPartition(TopicIds.toKafka(topicId), partition);
    boolean othersHoldIt =
        Stream.of(state.isr, state.elr, state.lastKnownElr)
            .flatMapToInt(IntStream::of)
            .anyMatch(broker -> broker != self);
    return PlugInFeature.isOn(image) && (othersHoldIt || isBlank());
  }

  private Optional<StoredOrigin> stored() {
    Slot slot = StoredOrigin.slot(topicId);
    return StoredOrigin.read(slot, slot.settingsIn(metadata.image()));
  }
}
