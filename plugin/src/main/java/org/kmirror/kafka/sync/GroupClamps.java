package org.kmirror.kafka.sync;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import kafka.server.BrokerServer;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.coordinator.common.runtime.CoordinatorRecord;
import org.apache.kafka.coordinator.group.GroupCoordinatorShard;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.PartitionId;
import org.kmirror.engine.Result;
import org.kmirror.engine.SyncTarget.Group;
import org.kmirror.engine.SyncTarget.GroupClamp;
import org.kmirror.engine.SyncTarget.OffsetsQuery;
import org.kmirror.kafka.sync.ShardOffsets.Found;

/**
 * Serves one request to lower the offsets of the groups that this broker coordinates. It writes
 * only where it found something to lower, so that a stop needs no quorum of {@code
 * __consumer_offsets}.
 */
final class GroupClamps {
  private final BrokerServer broker;
  private final Shards shards;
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
      boolean exceeds, List<Found> inTransactions, Map<String, List<OffsetsQuery>> shareGroups) {}

  GroupClamps(BrokerServer broker, Fence fence, Messages.Clamps request) {
    this.broker = broker;
    this.shards = new Shards(broker);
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
      Map<PartitionId, UUID> admitted = admitted();
      for (int shard : request.shards()) {
        surveys.put(
            shard, shards.read(shard, (state, committed) -> survey(state, committed, admitted)));
      }
    }
    List<CompletableFuture<List<Found>>> writes = new ArrayList<>();
    for (int shard : request.shards()) {
      Survey survey = Answers.await(surveys.get(shard), Shards.name(shard).toString());
      for (Found excess : survey.inTransactions) {
        mustWait(excess.partition(), "group " + excess.group() + " has an open transaction");
      }
      if (survey.exceeds) {
        writes.add(lower(shard));
      }
      survey.shareGroups.forEach(this::lowerShareGroup);
    }
    for (CompletableFuture<List<Found>> write : writes) {
      for (Found excess : Answers.await(write, "cannot lower the offsets of a group")) {
        answers.add(itemOf.get(excess.partition()), new Group(excess.group(), false));
      }
    }
    return answers.results();
  }

  private Survey survey(
      GroupCoordinatorShard state, long committed, Map<PartitionId, UUID> admitted) {
    ShardOffsets offsets = new ShardOffsets(state);
    // An earlier attempt's write may not be replicated yet. A further write waits for it.
    boolean exceeds =
        !excess(offsets.latest(admitted)).isEmpty()
            || !excess(offsets.asOf(committed, admitted)).isEmpty();
    return new Survey(
        exceeds,
        excess(offsets.inTransactions(admitted)),
        ShareGroups.startedIn(state, committed, admitted));
  }

  private List<Found> excess(List<Found> offsets) {
    return offsets.stream()
        .filter(offset -> offset.stored().committedOffset > limitOf(offset.partition()).offset())
        .toList();
  }

  // No request of Kafka's would do this to a group that has members.
  private CompletableFuture<List<Found>> lower(int shard) {
    synchronized (fence) {
      Map<PartitionId, UUID> admitted = admitted();
      return shards.write(
          shard,
          (state, records) -> {
            List<Found> found = excess(new ShardOffsets(state).latest(admitted));
            found.forEach(offset -> records.add(lowered(offset)));
            return found;
          });
    }
  }

  // Consumers read the metadata relative to the offset, so it goes.
  private CoordinatorRecord lowered(Found offset) {
    GroupClamp limit = limitOf(offset.partition());
    int epoch =
        Math.min(limit.leaderEpoch(), offset.stored().leaderEpoch.orElse(Integer.MAX_VALUE));
    OptionalInt known = epoch < 0 ? OptionalInt.empty() : OptionalInt.of(epoch);
    return offset.replaced(limit.offset(), known, "", System.currentTimeMillis());
  }

  private void lowerShareGroup(String group, List<OffsetsQuery> partitions) {
    String what = "share group " + group;
    Map<PartitionId, Long> lowered = new HashMap<>();
    Answers.await(ShareGroups.starts(broker, group, partitions), what)
        .forEach(
            (partition, start) -> {
              long limit = limitOf(partition).offset();
              if (start > limit) {
                lowered.put(partition, limit);
              }
            });
    CompletableFuture<Map<PartitionId, Errors>> write;
    synchronized (fence) {
      admitted();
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
  private Map<PartitionId, UUID> admitted() {
    Map<PartitionId, UUID> topicIds = new HashMap<>();
    for (GroupClamp limit : request.items()) {
      PartitionId partition = limit.leadership().partition();
      fence
          .objection(request.stamp(), limit.leadership())
          .ifPresentOrElse(
              why -> answers.fail(itemOf.get(partition), why),
              () -> topicIds.put(partition, limit.leadership().topicId()));
    }
    return topicIds;
  }

  private GroupClamp limitOf(PartitionId partition) {
    return request.items().get(itemOf.get(partition));
  }

  private void mustWait(PartitionId partition, String why) {
    answers.fail(
        itemOf.get(partition),
        new HostException(Kind.RETRIABLE, why + ", and its offset must be lowered"));
  }
}
