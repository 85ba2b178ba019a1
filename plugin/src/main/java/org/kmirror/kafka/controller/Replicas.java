package org.kmirror.kafka.controller;

import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.metadata.PartitionRegistration;
import org.apache.kafka.server.policy.CreateTopicPolicy.RequestMetadata;

/** How many replicas a mirror's topic gets. What takes a quorum is for the controller's thread. */
public final class Replicas {
  private Replicas() {}

  /** The fewest that any of them has. Those that a reassignment is still filling do not count. */
  public static int fewest(Stream<PartitionRegistration> partitions) {
    return partitions.mapToInt(it -> it.replicas.length - it.addingReplicas.length).min().orElse(0);
  }

  /** As many as are wanted, if the brokers and the policy allow, and never below the default. */
  static int ofNew(Quorum quorum, String topic, int partitions, int wanted) {
    int most = most(quorum, wanted);
    for (int count = most; count >= quorum.defaultReplicas(); count--) {
      if (policyObjection(quorum, topic, partitions, count).isEmpty()) {
        return count;
      }
    }
    return most;
  }

  /** Why the topic has fewer than are wanted, or would have, or could not be created at all. */
  static Optional<String> shortfall(Quorum quorum, String topic, int wanted) {
    Uuid id = quorum.topicId(topic);
    if (id != null) {
      int has =
          fewest(
              IntStream.iterate(0, index -> index + 1)
                  .mapToObj(index -> quorum.partition(id, index))
                  .takeWhile(Objects::nonNull));
      return has >= wanted
          ? Optional.empty()
          : Optional.of("the source has %d replicas, and the copy %d".formatted(wanted, has));
    }
    int brokers = quorum.members().placeable();
    if (brokers < Math.max(wanted, quorum.defaultReplicas())) {
      String need =
          brokers < quorum.defaultReplicas()
              ? "default.replication.factor is " + quorum.defaultReplicas()
              : "the source has " + wanted + " replicas";
      return Optional.of(need + ", and this cluster has brokers for " + brokers);
    }
    // A proposal does not say how many partitions the topic has.
    int count = most(quorum, wanted);
    return policyObjection(quorum, topic, quorum.defaultPartitions(), count)
        .map(
            why ->
                "the create-topic policy refuses %d replicas, with num.partitions of %d: %s"
                    .formatted(count, quorum.defaultPartitions(), why));
  }

  private static int most(Quorum quorum, int wanted) {
    return Math.max(quorum.defaultReplicas(), Math.min(wanted, quorum.members().placeable()));
  }

  private static Optional<String> policyObjection(
      Quorum quorum, String topic, int partitions, int replicas) {
    RequestMetadata request =
        new RequestMetadata(topic, partitions, (short) replicas, null, Map.of());
    try {
      quorum.creationPolicy().ifPresent(policy -> policy.validate(request));
      return Optional.empty();
    } catch (RuntimeException e) {
      return Optional.of(Objects.toString(e.getMessage(), e.toString()));
    }
  }
}
