package org.kmirror.kafka.sync;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import kafka.server.BrokerServer;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.AlterShareGroupOffsetsRequestData;
import org.apache.kafka.common.message.AlterShareGroupOffsetsRequestData.AlterShareGroupOffsetsRequestPartition;
import org.apache.kafka.common.message.AlterShareGroupOffsetsRequestData.AlterShareGroupOffsetsRequestTopic;
import org.apache.kafka.common.message.AlterShareGroupOffsetsResponseData;
import org.apache.kafka.common.message.ReadShareGroupStateSummaryRequestData;
import org.apache.kafka.common.message.ReadShareGroupStateSummaryRequestData.PartitionData;
import org.apache.kafka.common.message.ReadShareGroupStateSummaryRequestData.ReadStateSummaryData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.coordinator.group.GroupCoordinatorShard;
import org.apache.kafka.server.share.persister.ReadShareGroupStateSummaryParameters;
import org.apache.kafka.server.share.persister.ReadShareGroupStateSummaryResult;
import org.kmirror.engine.PartitionId;
import org.kmirror.engine.SyncTarget.OffsetsQuery;
import org.kmirror.kafka.TopicIds;

/** The start offsets of the share groups that this broker coordinates. */
final class ShareGroups {
  /** What a partition starts with. Kafka has no other way to drop the start of a single one. */
  static final long NO_START = -1;

  private ShareGroups() {}

  /** Each share group of the shard that may have a start in a wanted partition, with those. */
  static Map<String, List<OffsetsQuery>> startedIn(
      GroupCoordinatorShard state, long committed, Map<PartitionId, UUID> wanted) {
    Map<Uuid, String> names = new HashMap<>();
    Map<String, List<OffsetsQuery>> groups = new HashMap<>();
    for (var group : state.listGroups(List.of(), List.of("share"), committed)) {
      if (names.isEmpty()) {
        wanted.forEach((partition, id) -> names.put(TopicIds.toKafka(id), partition.topic()));
      }
      for (var topic : state.initializedShareGroupPartitions(group.groupId()).entrySet()) {
        for (int index : topic.getValue()) {
          PartitionId partition = new PartitionId(names.get(topic.getKey()), index);
          if (wanted.containsKey(partition)) {
            groups
                .computeIfAbsent(group.groupId(), none -> new ArrayList<>())
                .add(new OffsetsQuery(partition, wanted.get(partition)));
          }
        }
      }
    }
    return groups;
  }

  static CompletableFuture<Map<PartitionId, Long>> starts(
      BrokerServer broker, String group, List<OffsetsQuery> partitions) {
    Map<Uuid, ReadStateSummaryData> topics = new HashMap<>();
    Map<Uuid, String> names = new HashMap<>();
    for (OffsetsQuery each : partitions) {
      Uuid id = TopicIds.toKafka(each.topicId());
      names.put(id, each.partition().topic());
      topics
          .computeIfAbsent(id, none -> new ReadStateSummaryData().setTopicId(id))
          .partitions()
          .add(new PartitionData().setPartition(each.partition().partition()).setLeaderEpoch(-1));
    }
    ReadShareGroupStateSummaryRequestData request =
        new ReadShareGroupStateSummaryRequestData()
            .setGroupId(group)
            .setTopics(List.copyOf(topics.values()));
    return broker
        .persister()
        .readSummary(ReadShareGroupStateSummaryParameters.from(request))
        .thenApply(result -> startsOf(result, names));
  }

  /** Gives each partition's error, which is NON_EMPTY_GROUP while the group has members. */
  static CompletableFuture<Map<PartitionId, Errors>> setStarts(
      BrokerServer broker, String group, Map<PartitionId, Long> starts) {
    AlterShareGroupOffsetsRequestData request =
        new AlterShareGroupOffsetsRequestData().setGroupId(group);
    starts.forEach(
        (partition, start) -> {
          if (request.topics().find(partition.topic()) == null) {
            request
                .topics()
                .add(new AlterShareGroupOffsetsRequestTopic().setTopicName(partition.topic()));
          }
          request
              .topics()
              .find(partition.topic())
              .partitions()
              .add(
                  new AlterShareGroupOffsetsRequestPartition()
                      .setPartitionIndex(partition.partition())
                      .setStartOffset(start));
        });
    return broker
        .groupCoordinator()
        .alterShareGroupOffsets(
            new InternalRequest(ApiKeys.ALTER_SHARE_GROUP_OFFSETS), group, request)
        .thenApply(response -> errorsOf(response, starts));
  }

  private static Map<PartitionId, Long> startsOf(
      ReadShareGroupStateSummaryResult result, Map<Uuid, String> names) {
    Map<PartitionId, Long> starts = new HashMap<>();
    for (var topic : result.topicsData()) {
      for (var partition : topic.partitions()) {
        Errors.forCode(partition.errorCode()).maybeThrow();
        starts.put(
            new PartitionId(names.get(topic.topicId()), partition.partition()),
            partition.startOffset());
      }
    }
    return starts;
  }

  private static Map<PartitionId, Errors> errorsOf(
      AlterShareGroupOffsetsResponseData response, Map<PartitionId, Long> asked) {
    Map<PartitionId, Errors> errors = new HashMap<>();
    if (response.errorCode() != Errors.NONE.code()) {
      asked.keySet().forEach(each -> errors.put(each, Errors.forCode(response.errorCode())));
      return errors;
    }
    for (var topic : response.responses()) {
      for (var partition : topic.partitions()) {
        errors.put(
            new PartitionId(topic.topicName(), partition.partitionIndex()),
            Errors.forCode(partition.errorCode()));
      }
    }
    return errors;
  }
}
