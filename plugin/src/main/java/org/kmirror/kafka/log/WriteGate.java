package org.kmirror.kafka.log;

import java.util.List;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.errors.NotLeaderOrFollowerException;
import org.apache.kafka.storage.internals.log.AppendOrigin;
import org.apache.kafka.storage.internals.log.RecordValidationException;
import org.kmirror.kafka.MirrorTopics;
import org.kmirror.kafka.MirrorTopics.Role;

/**
 * Decides whether clients may change one partition. It follows the stored catalog, so it is closed
 * before the engine runs, and before the engine has heard of a new partition.
 */
final class WriteGate {
  private static final int NEVER = Integer.MIN_VALUE;

  private final TopicIdPartition partition;
  private final MirrorTopics topics;
  private final Refusals refusals;
  private volatile int openInEpoch = NEVER;

  WriteGate(TopicIdPartition partition, MirrorTopics topics, Refusals refusals) {
    this.partition = partition;
    this.topics = topics;
    this.refusals = refusals;
  }

  boolean isInMirror() {
    return role() != Role.ORDINARY;
  }

  boolean isOpen(int leaderEpoch) {
    Role role = role();
    return role == Role.ORDINARY || (role == Role.STOPPED && openInEpoch == leaderEpoch);
  }

  void set(int leaderEpoch, boolean open) {
    openInEpoch = open ? leaderEpoch : NEVER;
  }

  /** Throws what the client is to be told, unless the gate is open. */
  void check(int leaderEpoch) {
    if (isReadOnly(leaderEpoch)) {
      throw refusals.ofWrite(partition.topicPartition());
    }
  }

  /** The same for an append, whose answer can carry a reason. */
  void checkAppend(int leaderEpoch, AppendOrigin origin) {
    if (!isReadOnly(leaderEpoch)) {
      return;
    }
    if (origin == AppendOrigin.COORDINATOR) {
      throw refusals.ofMarker(partition.topicPartition());
    }
    // Only in this wrapping does Kafka pass the message on to the producer.
    throw new RecordValidationException(refusals.ofWrite(partition.topicPartition()), List.of());
  }

  // While the gate is about to open, this throws the one error that every producer retries, and a
  // transaction's coordinator too.
  private boolean isReadOnly(int leaderEpoch) {
    Role role = role();
    if (role == Role.STOPPED && openInEpoch != leaderEpoch) {
      throw new NotLeaderOrFollowerException(
          partition.topicPartition() + " is a stopped mirror that is about to take writes");
    }
    return role == Role.MIRROR;
  }

  private Role role() {
    return topics.roleOf(partition.topic(), partition.topicId());
  }
}
