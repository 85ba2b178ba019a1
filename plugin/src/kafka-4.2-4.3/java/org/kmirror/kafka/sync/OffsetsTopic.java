package org.kmirror.kafka.sync;

import java.util.Set;
import kafka.server.BrokerServer;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.server.quota.ControllerMutationQuota;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/** The shim for Kafka 4.2 and 4.3. */
final class OffsetsTopic {
  private OffsetsTopic() {}

  /** Starts to create {@code __consumer_offsets}, as the first consumer of a cluster would. */
  static void create(BrokerServer broker) {
    broker
        .autoTopicCreationManager()
        .createTopics(
            CollectionConverters.asScala(Set.of(Topic.GROUP_METADATA_TOPIC_NAME)),
            ControllerMutationQuota.UNBOUNDED_CONTROLLER_MUTATION_QUOTA,
            Option.empty());
  }
}
