package org.kmirror.kafka;

import java.util.concurrent.CompletableFuture;
import kafka.server.KafkaConfig;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.coordinator.common.runtime.CoordinatorRecord;
import org.apache.kafka.coordinator.common.runtime.CoordinatorRuntime;
import org.apache.kafka.coordinator.common.runtime.CoordinatorRuntime.CoordinatorWriteOperation;
import org.apache.kafka.coordinator.group.GroupCoordinatorShard;
import org.apache.kafka.metadata.BrokerRegistration;

/** The shim for Kafka 4.3 and 4.4. */
public final class CallShim {
  private CallShim() {}

  /** Whether Kafka places new replicas on the broker. */
  public static boolean takesReplicas(BrokerRegistration broker) {
    return broker.hasUncordonedDirs();
  }

  /** Schedules the write, with the time limit of a client's commit. */
  public static <T> CompletableFuture<T> write(
      CoordinatorRuntime<GroupCoordinatorShard, CoordinatorRecord> runtime,
      KafkaConfig config,
      String name,
      TopicPartition shard,
      CoordinatorWriteOperation<GroupCoordinatorShard, T, CoordinatorRecord> write) {
    return runtime.scheduleWriteOperation(name, shard, write);
  }
}
