package org.kmirror.kafka.sync;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import kafka.server.BrokerServer;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestTopic;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.server.common.RequestLocal;
import org.kmirror.engine.HostException;
import org.kmirror.engine.PartitionId;
import org.kmirror.engine.Result;
import org.kmirror.engine.SyncTarget.Group;
import org.kmirror.kafka.TopicIds;
import org.kmirror.kafka.sync.Messages.Commit;

/** Stores offsets in the groups that this broker coordinates. */
final class GroupCommits {
  private final BrokerServer broker;
  private final Fence fence;

  GroupCommits(BrokerServer broker, Fence fence) {
    this.broker = broker;
    this.fence = fence;
  }

  /** Blocks. Answers an offset with its group if that has members, and so was left alone. */
  List<Result<List<Group>>> store(Messages.Commits request) {
    List<Commit> commits = request.items();
    Answers answers = new Answers(commits.size());
    Map<Group, List<Integer>> itemsOf = new LinkedHashMap<>();
    Map<Group, CompletableFuture<Map<PartitionId, Errors>>> writes = new HashMap<>();
    synchronized (fence) {
      for (int i = 0; i < commits.size(); i++) {
        int item = i;
        Group group = commits.get(item).offset().group();
        fence
            .objection(request.stamp(), commits.get(item).leadership())
            .ifPresentOrElse(
                why -> answers.fail(item, why),
                () -> itemsOf.computeIfAbsent(group, none -> new ArrayList<>()).add(item));
      }
      // This goes first, or an offset could expire between the two.
      Map<Integer, CompletableFuture<Void>> restarts = restartRetention(itemsOf.keySet());
      itemsOf.forEach(
          (group, items) -> {
            var write = write(group, items.stream().map(commits::get).toList());
            CompletableFuture<Void> restart = restarts.get(shardOf(group));
            writes.put(group, group.share() ? write : write.thenCombine(restart, (it, ok) -> it));
          });
    }
    itemsOf.forEach((group, items) -> collect(group, writes.get(group), items, commits, answers));
    return answers.results();
  }

  private Map<Integer, CompletableFuture<Void>> restartRetention(Collection<Group> groups) {
    Map<Integer, CompletableFuture<Void>> writes = new HashMap<>();
    groups.stream()
        .filter(group -> !group.share())
        .collect(Collectors.groupingBy(this::shardOf))
        .forEach((shard, its) -> writes.put(shard, restartRetention(shard, its)));
    return writes;
  }

  private CompletableFuture<Void> restartRetention(int shard, List<Group> groups) {
    return new Shards(broker)
        .write(
            shard,
            (state, records) -> {
              OffsetRetention retention = new OffsetRetention(state);
              groups.forEach(group -> retention.restart(group.id(), records));
              return null;
            });
  }

  private int shardOf(Group group) {
    return broker.groupCoordinator().partitionFor(group.id());
  }

  private CompletableFuture<Map<PartitionId, Errors>> write(Group group, List<Commit> commits) {
    if (group.share()) {
      Map<PartitionId, Long> starts = new HashMap<>();
      commits.forEach(each -> starts.put(each.leadership().partition(), each.offset().offset()));
      return ShareGroups.setStarts(broker, group.id(), starts);
    }
    Map<String, OffsetCommitRequestTopic> topics = new HashMap<>();
    for (Commit commit : commits) {
      PartitionId partition = commit.leadership().partition();
      topics
          .computeIfAbsent(partition.topic(), name -> new OffsetCommitRequestTopic().setName(name))
          .setTopicId(TopicIds.toKafka(commit.leadership().topicId()))
          .partitions()
          .add(
              new OffsetCommitRequestPartition()
                  .setPartitionIndex(partition.partition())
                  .setCommittedOffset(commit.offset().offset())
                  .setCommittedLeaderEpoch(commit.offset().leaderEpoch())
                  .setCommittedMetadata(commit.offset().metadata()));
    }
    // Kafka takes a commit that names no member only for a group that has none.
    OffsetCommitRequestData commit =
        new OffsetCommitRequestData()
            .setGroupId(group.id())
            .setTopics(List.copyOf(topics.values()));
    return broker
        .groupCoordinator()
        .commitOffsets(
            new InternalRequest(ApiKeys.OFFSET_COMMIT),
            commit,
            RequestLocal.noCaching().bufferSupplier())
        .thenApply(GroupCommits::errorsOf);
  }

  private static void collect(
      Group group,
      CompletableFuture<Map<PartitionId, Errors>> write,
      List<Integer> items,
      List<Commit> commits,
      Answers answers) {
    String what = "group " + group.id();
    try {
      Map<PartitionId, Errors> errors = Answers.await(write, what);
      for (int item : items) {
        PartitionId partition = commits.get(item).leadership().partition();
        Errors error = errors.getOrDefault(partition, Errors.UNKNOWN_SERVER_ERROR);
        if (error == Errors.UNKNOWN_MEMBER_ID || error == Errors.NON_EMPTY_GROUP) {
          answers.add(item, group);
        } else if (error != Errors.NONE) {
          answers.fail(item, Answers.errorOf(error.exception(), what));
        }
      }
    } catch (HostException e) {
      items.forEach(item -> answers.fail(item, e));
    }
  }

  private static Map<PartitionId, Errors> errorsOf(OffsetCommitResponseData response) {
    Map<PartitionId, Errors> errors = new HashMap<>();
    for (var topic : response.topics()) {
      for (var partition : topic.partitions()) {
        errors.put(
            new PartitionId(topic.name(), partition.partitionIndex()),
            Errors.forCode(partition.errorCode()));
      }
    }
    return errors;
  }
}
