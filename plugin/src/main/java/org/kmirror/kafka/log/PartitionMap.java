package org.kmirror.kafka.log;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import kafka.cluster.Partition;
import kafka.server.ReplicaManager;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.image.LocalReplicaChanges;
import org.apache.kafka.image.TopicsDelta;
import org.apache.kafka.server.HostedPartition;
import org.kmirror.kafka.Internals;

/**
 * Stands in for the replica manager's map of partitions. Kafka looks a partition up just before it
 * would make one, and this map then has ours ready. Filling the map in advance would miss a topic
 * that one batch of metadata deletes and creates again.
 */
// HostedPartition has a type parameter only from Kafka 4.3 on.
@SuppressWarnings({"serial", "rawtypes", "unchecked"})
final class PartitionMap extends ConcurrentHashMap<TopicPartition, HostedPartition> {
  private static final Internals.Field<Map<TopicPartition, HostedPartition>> PARTITIONS =
      Internals.field(ReplicaManager.class, "allPartitions", Map.class);

  private final Function<TopicIdPartition, Partition> factory;
  private volatile Thread loader;
  // Only for that thread.
  private Map<TopicPartition, Uuid> expected = Map.of();
  private Set<TopicPartition> deleted = new HashSet<>();

  PartitionMap(Function<TopicIdPartition, Partition> factory) {
    this.factory = factory;
  }

  void installIn(ReplicaManager replicas) {
    if (!PARTITIONS.get(replicas).isEmpty()) {
      throw new IllegalStateException("Kafka has made partitions before the plug-in was in place");
    }
    PARTITIONS.set(replicas, this);
  }

  /** Kafka is about to apply these changes, on the calling thread. */
  void expect(TopicsDelta delta, LocalReplicaChanges changes) {
    deleted = new HashSet<>();
    if (!delta.deletedTopicIds().isEmpty()) {
      keySet().stream().filter(it -> delta.topicWasDeleted(it.topic())).forEach(deleted::add);
      // Kafka will not look up one that was reassigned after its disk had failed.
      List.copyOf(deleted).forEach(this::forgetIfDeleted);
    }
    Map<TopicPartition, Uuid> ids = new HashMap<>();
    changes.leaders().forEach((partition, info) -> ids.put(partition, info.topicId()));
    changes.followers().forEach((partition, info) -> ids.put(partition, info.topicId()));
    expected = ids;
    loader = Thread.currentThread();
  }

  @Override
  public HostedPartition get(Object key) {
    if (Thread.currentThread() != loader || !(key instanceof TopicPartition partition)) {
      return super.get(key);
    }
    forgetIfDeleted(partition);
    HostedPartition hosted = super.get(partition);
    if (hosted == null && expected.containsKey(partition)) {
      TopicIdPartition id = new TopicIdPartition(expected.get(partition), partition);
      hosted = new HostedPartition.Online(factory.apply(id));
      super.put(partition, hosted);
    }
    return hosted;
  }

  // Kafka would remember a deleted topic's replica whose disk has failed. For a new topic of that
  // name it would then make a partition of its own, or none at all if a mirror has reused the id.
  // One that was only reassigned is remembered, so that it gets no second log if it comes back.
  private void forgetIfDeleted(TopicPartition partition) {
    if (super.get(partition) instanceof HostedPartition.Offline && deleted.remove(partition)) {
      remove(partition);
    }
  }

  /** Better no partition than one that takes any write. */
  @Override
  public HostedPartition put(TopicPartition partition, HostedPartition hosted) {
    if (hosted instanceof HostedPartition.Online online
        && !(online.partition() instanceof MirrorPartition)) {
      throw new IllegalStateException("Kafka has made " + partition + " without a write gate");
    }
    return super.put(partition, hosted);
  }
}
