package org.kmirror.kafka.sync;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import kafka.server.BrokerServer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.coordinator.common.runtime.CoordinatorRecord;
import org.apache.kafka.coordinator.common.runtime.CoordinatorResult;
import org.apache.kafka.coordinator.common.runtime.CoordinatorRuntime;
import org.apache.kafka.coordinator.group.GroupCoordinatorService;
import org.apache.kafka.coordinator.group.GroupCoordinatorShard;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Leadership;
import org.kmirror.engine.PartitionId;
import org.kmirror.engine.Result;
import org.kmirror.engine.SyncTarget.Group;
import org.kmirror.engine.SyncTarget.GroupClamp;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.TopicIds;
import org.kmirror.kafka.sync.ShardOffsets.Excess;

/**
 * Serves one request to lower the offsets of the groups that this broker coordinates. It writes
 * only where it found something to lower, so that a stop needs no quorum of {@code
 * __consumer_offsets}.
 */
final class GroupClamps {
  private static final Internals.Field<CoordinatorRuntime<GroupCoordinatorShard, CoordinatorRecord>>
      RUNTIME = Internals.field(GroupCoordinatorService.class, "runtime", CoordinatorRuntime.class);
  private static final String OPERATION = "kmirror-clamp";

  private final BrokerServer broker;
  private final Fence fence;
  private final Messages.Clamps request;
  private final Answers answers;
  private final Map<PartitionId, Integer> itemOf = new HashMap<>();

  /**
   * What a shard holds.
   *
   * @param shareGroups with those of the partitions for which each has a start offset
   */
  private record Survey(
      boolean exceeds, List<Excess> inTransactions, Map<String, List<Leadership>> shareGroups) {}

  GroupClamps(BrokerServer broker, Fence fence, Messages.Clamps request) {
    this.broker = broker;
    this.fence = fence;
    this.request = request;
    answers = new Answers(request.items().size());
    for (int item = 0; item < request.items().size(); item++) {
      itemOf.put(request.items().get(item).leadership().partition(), item);
    }
  }

  /** Blocks. Answers each limit with the groups that were lowered to it. */
  List<Result<List<Group>>> run() {
    Map<Integer, CompletableFuture<Survey>> surveys = new HashMap<>();
    synchronized (fence) {
      Map<String, Map<Integer, GroupClamp>> limits = admittedLimits();
      for (int shard : request.shards()) {
        surveys.put(
            shard,
            runtime()
                .scheduleReadOperation(
                    OPERATION,
                    shard(shard),
                    (state, committed) -> survey(state, committed, limits)));
      }
    }
    List<CompletableFuture<List<Excess>>> writes = new ArrayList<>();
    for (int shard : request.shards()) {
      Survey survey = Answers.await(surveys.get(shard), shard(shard).toString());
      for (Excess excess : survey.inTransactions) {
        mustWait(excess.partition(), "group " + excess.group() + " has an open transaction");
      }
      if (survey.exceeds) {
        writes.add(lower(shard));
      }
      survey.shareGroups.forEach(this::lowerShareGroup);
    }
    for (CompletableFuture<List<Excess>> write : writes) {
      for (Excess excess : Answers.await(write, "cannot lower the offsets of a group")) {
        answers.add(itemOf.get(excess.partition()), new Group(excess.group(), false));
      }
    }
    return answers.results();
  }

  private static Survey survey(
      GroupCoordinatorShard state, long committed, Map<String, Map<Integer, GroupClamp>> limits) {
    Map<String, List<Leadership>> shareGroups = new HashMap<>();
    for (var group : state.listGroups(List.of(), List.of("share"), committed)) {
      Map<Uuid, Set<Integer>> started = state.initializedShareGroupPartitions(group.groupId());
      List<Leadership> partitions =
          limits.values().stream()
              .flatMap(topic -> topic.values().stream().map(GroupClamp::leadership))
              .filter(
                  each ->
                      started
                          .getOrDefault(TopicIds.toKafka(each.topicId()), Set.of())
                          .contains(each.partition().partition()))
              .toList();
      if (!partitions.isEmpty()) {
        shareGroups.put(group.groupId(), partitions);
      }
    }
    ShardOffsets offsets = new ShardOffsets(state, limits);
    // An earlier attempt's write may not be replicated yet. A further write waits for it.
    boolean exceeds = !offsets.latest().isEmpty() || !offsets.asOf(committed).isEmpty();
    return new Survey(exceeds, offsets.inTransactions(), shareGroups);
  }

  // No request of Kafka's would do this to a group that has members.
  private CompletableFuture<List<Excess>> lower(int shard) {
    synchronized (fence) {
      Map<String, Map<Integer, GroupClamp>> limits = admittedLimits();
      return runtime()
          .scheduleWriteOperation(
              OPERATION,
              shard(shard),
              state -> {
                List<Excess> found = new ShardOffsets(state, limits).latest();
                long now = System.currentTimeMillis();
                List<CoordinatorRecord> records =
                    found.stream().map(excess -> excess.lowered(now)).toList();
                boolean replay = true;
                boolean inOneBatch = false;
                return new CoordinatorResult<>(records, found, null, replay, inOneBatch);
              });
    }
  }

  private void lowerShareGroup(String group, List<Leadership> partitions) {
    String what = "share group " + group;
    Map<PartitionId, Long> lowered = new HashMap<>();
    Answers.await(ShareGroups.starts(broker, group, partitions), what)
        .forEach(
            (partition, start) -> {
              long limit = request.items().get(itemOf.get(partition)).offset();
              if (start > limit) {
                lowered.put(partition, limit);
              }
            });
    CompletableFuture<Map<PartitionId, Errors>> write;
    synchronized (fence) {
      admittedLimits();
      lowered.keySet().removeIf(partition -> answers.failed(itemOf.get(partition)));
      if (lowered.isEmpty()) {
        return;
      }
      write = ShareGroups.setStarts(broker, group, lowered);
    }
    Map<PartitionId, Errors> errors = Answers.await(write, what);
    for (PartitionId partition : lowered.keySet()) {
      Errors error = errors.getOrDefault(partition, Errors.UNKNOWN_SERVER_ERROR);
      switch (error) {
        case NONE -> answers.add(itemOf.get(partition), new Group(group, true));
        case NON_EMPTY_GROUP -> mustWait(partition, what + " has members");
        default -> answers.fail(itemOf.get(partition), Answers.errorOf(error.exception(), what));
      }
    }
  }

  // Fails the other items.
  private Map<String, Map<Integer, GroupClamp>> admittedLimits() {
    Map<String, Map<Integer, GroupClamp>> limits = new HashMap<>();
    for (GroupClamp limit : request.items()) {
      PartitionId partition = limit.leadership().partition();
      fence
          .objection(request.stamp(), limit.leadership())
          .ifPresentOrElse(
              why -> answers.fail(itemOf.get(partition), why),
              () ->
                  limits
                      .computeIfAbsent(partition.topic(), none -> new HashMap<>())
                      .put(partition.partition(), limit));
    }
    return limits;
  }

  private void mustWait(PartitionId partition, String why) {
    answers.fail(
        itemOf.get(partition),
        new HostException(Kind.RETRIABLE, why + ", and its offset must be lowered"));
  }

  private CoordinatorRuntime<GroupCoordinatorShard, CoordinatorRecord> runtime() {
    return RUNTIME.get(broker.groupCoordinator());
  }

  private static TopicPartition shard(int index) {
    return new TopicPartition(Topic.GROUP_METADATA_TOPIC_NAME, index);
  }
}
