package org.kmirror.engine;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * Where a host takes the source's group offsets, topic configs and ACLs. {@code
 * mirror_lib/sync_target.h} has the contract. The engine skips what fails as unsupported.
 */
public interface SyncTarget {
  /** A group that commits offsets, or else a share group. */
  record Group(String id, boolean share) {}

  /** The next record for a group to read, and the epoch of the one before it. */
  record GroupOffset(Group group, long offset, int leaderEpoch, String metadata) {}

  /** The offsets to store for one partition. */
  record GroupCommit(Leadership leadership, List<GroupOffset> offsets) {}

  /**
   * The highest offset that a group may keep, and the epoch to store with it. A group whose own
   * epoch is known and lower keeps that.
   */
  record GroupClamp(Leadership leadership, long offset, int leaderEpoch) {}

  /** The settings of one topic to set and to remove. */
  record TopicConfigChange(String topic, Map<String, String> set, List<String> removed) {}

  /** An access control entry. The bytes are Kafka's codes. */
  record Acl(
      byte resourceType,
      String resourceName,
      byte patternType,
      String principal,
      String host,
      byte operation,
      byte permission) {}

  /** Stores the offsets of groups without members, and answers with the groups that have some. */
  CompletableFuture<List<Result<List<Group>>>> commitGroupOffsets(List<GroupCommit> commits);

  /** Lowers every group's offset that is above the limit, and answers with those groups. */
  CompletableFuture<List<Result<List<Group>>>> clampGroupOffsets(List<GroupClamp> clamps);

  /** The settings that each local topic overrides. */
  CompletableFuture<List<Result<Map<String, String>>>> describeTopicConfigs(List<String> topics);

  /** Applies what it can. The error names a setting that the host refuses. */
  CompletableFuture<List<Result<Void>>> alterTopicConfigs(List<TopicConfigChange> changes);

  /** Every topic setting, with the value that a topic has unless it overrides it. */
  CompletableFuture<Map<String, String>> describeTopicDefaults();

  /** Every ACL of this cluster. */
  CompletableFuture<List<Acl>> describeAcls();

  /** Creates and deletes ACLs. Safe to repeat. */
  CompletableFuture<Void> alterAcls(List<Acl> created, List<Acl> deleted);
}
