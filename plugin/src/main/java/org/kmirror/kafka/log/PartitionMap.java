package org.kmirror.kafka.log;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import kafka.cluster.Partition;
import kafka.server.ReplicaManager;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.image.LocalReplicaChanges;
import org.apache.kafka.server.HostedPartition;
import org.kmirror.kafka.Internals;

/**
 * Stands in for the replica manager's map of partitions. Kafka looks a partition up just before it
 * would make one, and this map then has ours ready. Filling the map in advance would miss a topic
 * that one batch of metadata deletes and creates again.
 */
@SuppressWarnings("serial")
final class PartitionMap extends ConcurrentHashMap<TopicPartition, HostedPartition<Partition>> {
  private static final Internals.Field<Map<TopicPartition, HostedPartition<Partition>>> PARTITIONS =
      Internals.field(ReplicaManager.class, "allPartitions", Map.class);

  private final Function<TopicIdPartition, Partition> factory;
  private volatile Thread loader;
  // Only for that thread.
  private Map<TopicPartition, Uuid> expected = Map.of();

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
  void expect(LocalReplicaChanges changes) {
    Map<TopicPartition, Uuid> ids = new HashMap<>();
    changes.leaders().forEach((partition, info) -> ids.put(partition, info.topicId()));
    changes.followers().forEach((partition, info) -> ids.put(partition, info.topicId()));
    expected = ids;
    loader = Thread.currentThread();
  }

  @Override
  public HostedPartition<Partition> get(Object key) {
    HostedPartition<Partition> hosted = super.get(key);
    if (hosted == null
        && Thread.currentThread() == loader
        && key instanceof TopicPartition partition
        && expected.containsKey(partition)) {
      TopicIdPartition id = new TopicIdPartition(expected.get(partition), partition);
      hosted = new HostedPartition.Online<>(factory.apply(id));
      put(partition, hosted);
    }
    return hosted;
  }
}
