package org.kmirror.kafka.controller;

import java.util.List;
import java.util.UUID;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.metadata.PartitionRecord;
import org.apache.kafka.metadata.PartitionRegistration;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Leadership;
import org.kmirror.engine.MetadataLog.EpochBump;
import org.kmirror.kafka.TopicIds;

/** Raises a partition's leader epoch from {@code epoch} to {@code atLeast}; the leader stays. */
public record RaiseEpoch(UUID topicId, int partition, int epoch, int atLeast) implements Operation {
  static final String NAME = "RaiseEpoch";

  // Kafka's own elections add to the epoch without a check, so they need room.
  private static final int EPOCH_MAX = 2_000_000_000;

  /** A leadership's epoch belongs to one leader, so the broker need not be named. */
  public static RaiseEpoch of(EpochBump bump) {
    Leadership from = bump.leadership();
    return new RaiseEpoch(
        from.topicId(), from.partition().partition(), from.epoch(), bump.atLeast());
  }

  static void checkRange(int epoch) {
    if (epoch < 0 || epoch > EPOCH_MAX) {
      throw new HostException(
          Kind.INVALID, "leader epoch " + epoch + " is outside the limits of 0 and " + EPOCH_MAX);
    }
  }

  @Override
  public byte[] encode() {
    return new Encoder()
        .string(NAME)
        .uuid(topicId)
        .int32(partition)
        .int32(epoch)
        .int32(atLeast)
        .toBytes();
  }

  @Override
  public List<ApiMessageAndVersion> plan(Quorum quorum) {
    Uuid id = TopicIds.toKafka(topicId);
    PartitionRegistration present = quorum.partition(id, partition);
    if (present == null || present.leaderEpoch != epoch || !present.hasLeader()) {
      throw new HostException(Kind.FENCED, "the partition is no longer led in epoch " + epoch);
    }
    if (atLeast <= epoch) {
      return List.of();
    }
    checkRange(atLeast);
    // A PartitionChangeRecord can add only one to the epoch; a whole record can set it.
    ApiMessageAndVersion record = present.toRecord(id, partition, quorum.recordOptions());
    ((PartitionRecord) record.message())
        .setLeaderEpoch(atLeast)
        .setPartitionEpoch(present.partitionEpoch + 1);
    return List.of(record);
  }
}
