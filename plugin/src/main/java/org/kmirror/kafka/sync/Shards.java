package org.kmirror.kafka.sync;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import kafka.server.BrokerServer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.coordinator.common.runtime.CoordinatorRecord;
import org.apache.kafka.coordinator.common.runtime.CoordinatorResult;
import org.apache.kafka.coordinator.common.runtime.CoordinatorRuntime;
import org.apache.kafka.coordinator.common.runtime.CoordinatorRuntime.CoordinatorWriteOperation;
import org.apache.kafka.coordinator.group.GroupCoordinatorService;
import org.apache.kafka.coordinator.group.GroupCoordinatorShard;
import org.apache.kafka.image.MetadataImage;
import org.apache.kafka.image.TopicImage;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.kafka.CallShim;
import org.kmirror.kafka.Internals;

/**
 * Runs operations inside this broker's group coordinator. Those on one partition of {@code
 * __consumer_offsets} run one at a time, in order.
 */
record Shards(BrokerServer broker) {
  private static final Internals.Field<CoordinatorRuntime<GroupCoordinatorShard, CoordinatorRecord>>
      RUNTIME = Internals.field(GroupCoordinatorService.class, "runtime", CoordinatorRuntime.class);
  private static final String OPERATION = "kmirror";

  /** The partitions of an internal topic, if it exists, by leader. Throws if one has none. */
  static Map<Integer, List<Integer>> byLeader(MetadataImage image, String topic) {
    Map<Integer, List<Integer>> shards = new TreeMap<>();
    TopicImage found = image.topics().getTopic(topic);
    if (found != null) {
      found
          .partitions()
          .forEach(
              (shard, state) -> {
                if (state.leader < 0) {
                  throw leaderless(topic, shard);
                }
                shards.computeIfAbsent(state.leader, none -> new ArrayList<>()).add(shard);
              });
    }
    return shards;
  }

  static HostException leaderless(String topic, int shard) {
    return new HostException(Kind.RETRIABLE, topic + " has no leader for its partition " + shard);
  }

  static TopicPartition name(int shard) {
    return new TopicPartition(Topic.GROUP_METADATA_TOPIC_NAME, shard);
  }

  /** {@code look} is also given the offset up to which the shard's log is replicated. */
  <T> CompletableFuture<T> read(int shard, BiFunction<GroupCoordinatorShard, Long, T> look) {
    return schedule(() -> runtime().scheduleReadOperation(OPERATION, name(shard), look::apply));
  }

  /** Completes once the records that {@code plan} adds, and all before them, are replicated. */
  <T> CompletableFuture<T> write(
      int shard, BiFunction<GroupCoordinatorShard, List<CoordinatorRecord>, T> plan) {
    CoordinatorWriteOperation<GroupCoordinatorShard, T, CoordinatorRecord> write =
        state -> {
          List<CoordinatorRecord> records = new ArrayList<>();
          T answer = plan.apply(state, records);
          boolean replay = true;
          boolean inOneBatch = false;
          return new CoordinatorResult<>(records, answer, null, replay, inOneBatch);
        };
    return schedule(
        () -> CallShim.write(runtime(), broker.config(), OPERATION, name(shard), write));
  }

  // The runtime throws while the broker shuts down.
  private static <T> CompletableFuture<T> schedule(Supplier<CompletableFuture<T>> operation) {
    try {
      return operation.get();
    } catch (KafkaException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  private CoordinatorRuntime<GroupCoordinatorShard, CoordinatorRecord> runtime() {
    return RUNTIME.get(broker.groupCoordinator());
  }
}
