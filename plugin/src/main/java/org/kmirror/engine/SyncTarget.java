package org.kmirror.engine;

import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/**
 * Where a host takes the source's group offsets, configs, ACLs and quotas. {@code
 * mirror_lib/sync_target.h} has the contract. The engine skips what fails as unsupported.
 */
public interface SyncTarget {
  /** A group that commits offsets, or else a share group. */
  record Group(String id, boolean share) {}

  /** The next record for a group to read, and the epoch of the one before it. */
  record GroupOffset(Group group, long offset, int leaderEpoch, String metadata) {}

  /**
   * What to change in one partition.
   *
   * @param deleted these are to have no offset in it
   * @param renewed their offsets are to stay as they are, and to begin their retention anew
   */
  record GroupCommit(
      Leadership leadership, List<GroupOffset> offsets, List<Group> deleted, List<Group> renewed) {}

  /** A partition of the topic with that id. */
  record OffsetsQuery(PartitionId partition, UUID topicId) {}

  /** It is aging if less than half of its retention is left. */
  record StoredOffset(GroupOffset position, boolean aging) {}

  /**
   * The highest offset that a group may keep, and the epoch to store with it. A group whose own
   * epoch is known and lower keeps that. An offset that is lowered loses its metadata.
   */
  record GroupClamp(Leadership leadership, long offset, int leaderEpoch) {}

  /** The settings of one topic or group to set and to remove. */
  record ConfigChange(String name, Map<String, String> set, List<String> removed) {}

  /** A topic as the source has it, with the overrides that it is to get. */
  record TopicProposal(String topic, int replicas, Map<String, String> settings) {}

  /** A group, and the topics in which it has offsets. */
  record GroupTopics(String group, List<String> topics) {}

  /**
   * Who may be harmed by a new ACL.
   *
   * @param openWithoutAcls a resource that has no ACL is open to everyone. True is safe.
   */
  record Resources(
      boolean openWithoutAcls,
      List<String> topics,
      List<GroupTopics> groups,
      List<String> transactionalIds) {}

  /** An access control entry. The bytes are Kafka's codes. */
  record Acl(
      byte resourceType,
      String resourceName,
      byte patternType,
      String principal,
      String host,
      byte operation,
      byte permission) {}

  /** One part of a quota's entity. The name is empty unless it is {@link #NAMED}. */
  record QuotaPart(int kind, String name) {
    public static final int ABSENT = 0;
    public static final int DEFAULT = 1;
    public static final int NAMED = 2;
  }

  /** It is for a user, a client id or both, or else for an IP address. The value is finite. */
  record Quota(QuotaPart user, QuotaPart clientId, QuotaPart ip, String key, double value) {}

  /** A credential without its secret. The mechanism is Kafka's code for SHA-256 or SHA-512. */
  record ScramUser(String name, int mechanism) {}

  /** Stores and deletes only in groups without members, and answers with those it left alone. */
  CompletableFuture<List<Result<List<Group>>>> commitGroupOffsets(List<GroupCommit> commits);

  /** Every group's offset in each partition. It fails rather than leave one out. */
  CompletableFuture<List<Result<List<StoredOffset>>>> listGroupOffsets(List<OffsetsQuery> queries);

  /** Lowers every group's offset that is above the limit, and answers with those groups. */
  CompletableFuture<List<Result<List<Group>>>> clampGroupOffsets(List<GroupClamp> clamps);

  /** The settings that each local topic overrides. */
  CompletableFuture<List<Result<Map<String, String>>>> describeTopicConfigs(List<String> topics);

  /** Applies what it can. The error names each setting that the host refuses. */
  CompletableFuture<List<Result<Void>>> alterTopicConfigs(List<ConfigChange> changes);

  /** Every topic setting, with the value that a topic has unless it overrides it. */
  CompletableFuture<Map<String, String>> describeTopicDefaults();

  /** Changes nothing. Gives each setting that the host cannot honour, with the reason. */
  CompletableFuture<List<Result<Map<String, String>>>> checkTopics(List<TopicProposal> topics);

  /** The settings that each group overrides. */
  CompletableFuture<List<Result<Map<String, String>>>> describeGroupConfigs(List<String> groups);

  /** As {@link #alterTopicConfigs}, whether or not the group exists. */
  CompletableFuture<List<Result<Void>>> alterGroupConfigs(List<ConfigChange> changes);

  /** What this cluster has. */
  CompletableFuture<Resources> describeResources();

  /** Every ACL of this cluster. */
  CompletableFuture<List<Acl>> describeAcls();

  /** Creates and deletes ACLs. Safe to repeat. */
  CompletableFuture<Void> alterAcls(List<Acl> created, List<Acl> deleted);

  /** Every client quota of this cluster, with each {@link #alterQuotas} that has completed. */
  CompletableFuture<List<Quota>> describeQuotas();

  /** Applies what it can. The error names a quota that the host refuses. Safe to repeat. */
  CompletableFuture<Void> alterQuotas(List<Quota> set, List<Quota> removed);

  /** Every SCRAM credential of this cluster. */
  CompletableFuture<List<ScramUser>> describeScramUsers();

  /** The bytes that are free for logs on this one broker. */
  CompletableFuture<Long> describeFreeSpace();
}
