package org.kmirror.kafka.sync;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import kafka.server.BrokerServer;
import org.apache.kafka.image.TopicsImage;
import org.apache.kafka.metadata.PartitionRegistration;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Leadership;
import org.kmirror.kafka.TopicIds;
import org.kmirror.kafka.sync.Messages.Stamp;

/**
 * Keeps a write of group offsets that comes late from landing after a later one: its sender's next,
 * or the next leader's. Hold this object's monitor from the check until the write is in the
 * coordinator's queue.
 */
final class Fence {
  private final BrokerServer broker;
  private final Map<Integer, Stamp> latest = new HashMap<>();

  Fence(BrokerServer broker) {
    this.broker = broker;
  }

  /** Why the write may not be made now, if so. */
  synchronized Optional<HostException> objection(Stamp stamp, Leadership leadership) {
    Stamp newest = latest.merge(stamp.broker(), stamp, (a, b) -> a.isBefore(b) ? b : a);
    if (stamp.isBefore(newest)) {
      return Optional.of(new HostException(Kind.RETRIABLE, "a later call has overtaken this one"));
    }
    PartitionRegistration partition = partitionOf(broker, leadership);
    if (partition == null || partition.leaderEpoch < leadership.epoch()) {
      return Optional.of(
          new HostException(
              Kind.RETRIABLE,
              "broker %d has yet to learn who leads %s"
                  .formatted(broker.config().nodeId(), leadership.partition())));
    }
    if (partition.leaderEpoch > leadership.epoch()) {
      return Optional.of(
          new HostException(Kind.FENCED, leadership.partition() + " has a later leader epoch"));
    }
    return Optional.empty();
  }

  /**
   * The same on the broker whose engine asks. That engine learns of a leadership only after the
   * broker, so one that the broker does not know will never be the present one.
   */
  static Optional<HostException> objectionAtHome(BrokerServer broker, Leadership leadership) {
    PartitionRegistration partition = partitionOf(broker, leadership);
    if (partition != null && partition.leaderEpoch == leadership.epoch()) {
      return Optional.empty();
    }
    return Optional.of(
        new HostException(
            Kind.FENCED, leadership.partition() + " is not led in epoch " + leadership.epoch()));
  }

  private static PartitionRegistration partitionOf(BrokerServer broker, Leadership leadership) {
    TopicsImage topics = broker.metadataCache().currentImage().topics();
    return topics.getPartition(
        TopicIds.toKafka(leadership.topicId()), leadership.partition().partition());
  }
}
