package org.kmirror.kafka.log;

import kafka.cluster.Partition;
import kafka.server.ReplicaManager;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.utils.Time;
import org.kmirror.kafka.Internals;
import scala.Option;

/** A partition with the constructor arguments that Kafka would have given its own. */
abstract class PartitionCopy extends Partition {
  private static final Internals.Field<Object> BROKER_EPOCH = field("localBrokerEpochSupplier");
  private static final Internals.Field<Object> ISR_LISTENER = field("alterPartitionListener");
  private static final Internals.Field<Object> DELAYED = field("delayedOperations");

  PartitionCopy(TopicIdPartition id, ReplicaManager replicas) {
    this(id, replicas, model(id, replicas));
  }

  private PartitionCopy(TopicIdPartition id, ReplicaManager replicas, Partition model) {
    super(
        id.topicPartition(),
        model.replicaLagTimeMaxMs(),
        replicas.config().nodeId(),
        copy(BROKER_EPOCH, model),
        Time.SYSTEM,
        copy(ISR_LISTENER, model),
        copy(DELAYED, model),
        replicas.metadataCache(),
        replicas.logManager(),
        replicas.alterPartitionManager(),
        Option.apply(id.topicId()));
  }

  // So that the operator's logging levels for Kafka's class still apply.
  @Override
  public String loggerName() {
    return Partition.class.getName();
  }

  private static Partition model(TopicIdPartition id, ReplicaManager replicas) {
    Partition model = Partition.apply(id, Time.SYSTEM, replicas);
    // Its gauges would keep ours from being registered.
    Partition.removeMetrics(id.topicPartition());
    return model;
  }

  private static Internals.Field<Object> field(String name) {
    return Internals.field(Partition.class, name, Object.class);
  }

  @SuppressWarnings("unchecked")
  private static <T> T copy(Internals.Field<Object> field, Partition model) {
    return (T) field.get(model);
  }
}
