package org.kmirror.kafka.sync;

import java.util.Set;
import kafka.server.BrokerServer;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.server.quota.ControllerMutationQuota;

/** The shim for Kafka 4.4. */
final class OffsetsTopic {
  private OffsetsTopic() {}

  /** Starts to create {@code __consumer_offsets}, as the first consumer of a cluster would. */
  static void create(BrokerServer broker) {
    broker
        .autoTopicCreationManager()
        .createTopics(
            Set.of(Topic.GROUP_METADATA_TOPIC_NAME),
            ControllerMutationQuota.UNBOUNDED_CONTROLLER_MUTATION_QUOTA);
  }
}
