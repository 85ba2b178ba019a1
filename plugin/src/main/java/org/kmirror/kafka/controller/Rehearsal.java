package org.kmirror.kafka.controller;

import java.util.AbstractMap.SimpleEntry;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.config.ConfigResource;
import org.kmirror.engine.SyncTarget.ConfigChange;
import org.kmirror.engine.SyncTarget.TopicProposal;

/**
 * Finds out what Kafka's validation and the cluster's policies would refuse, and changes nothing.
 * Each answer has the refused keys with their reasons, and Kafka would take the rest together.
 */
public final class Rehearsal {
  private static final String REPLICATION_FACTOR = "replication.factor";
  // Kafka knows fewer than this, and each may cost the controller's thread as many checks.
  private static final int SETTINGS_MAX = 200;

  private final Quorum quorum;

  Rehearsal(Quorum quorum) {
    this.quorum = quorum;
  }

  /** The change as Kafka's controller takes it. */
  public static Map<String, Map.Entry<OpType, String>> opsOf(ConfigChange change) {
    Map<String, Map.Entry<OpType, String>> ops = new TreeMap<>();
    change.removed().forEach(key -> ops.put(key, new SimpleEntry<>(OpType.DELETE, null)));
    change.set().forEach((key, value) -> ops.put(key, Map.entry(OpType.SET, value)));
    return ops;
  }

  /** Of a change of a topic or a group. */
  public CompletableFuture<Map<String, String>> ofChange(
      ConfigResource resource, ConfigChange change) {
    return quorum.read(() -> refusals(resource, change));
  }

  /** Of a topic's settings and its replicas. */
  public CompletableFuture<Map<String, String>> ofTopic(TopicProposal proposal) {
    return quorum.read(
        () -> {
          Map<String, String> refused = refusals(proposal);
          Replicas.shortfall(quorum, proposal.topic(), proposal.replicas())
              .ifPresent(why -> refused.put(REPLICATION_FACTOR, why));
          return refused;
        });
  }

  private Map<String, String> refusals(TopicProposal proposal) {
    String name = proposal.topic();
    ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, name);
    // An override that the proposal lacks is to go, and so conflicts with nothing.
    Map<String, String> present = quorum.settings(topic);
    Map<String, String> wanted = proposal.settings();
    Map<String, String> refused =
        refusals(topic, new ConfigChange(name, wanted, List.copyOf(present.keySet())));
    // A policy may refuse even a change that changes nothing.
    refused
        .keySet()
        .removeIf(key -> !wanted.containsKey(key) || wanted.get(key).equals(present.get(key)));
    return refused;
  }

  private Map<String, String> refusals(ConfigResource resource, ConfigChange change) {
    Map<String, Map.Entry<OpType, String>> ops = opsOf(change);
    Map<String, String> refused = new TreeMap<>();
    if (quorum.objection(resource, ops).isEmpty()) {
      return refused;
    }
    if (ops.size() > SETTINGS_MAX) {
      ops.keySet().forEach(key -> refused.put(key, "there are over " + SETTINGS_MAX + " settings"));
      return refused;
    }
    // One setting may be valid only beside another, so those that are left get another turn.
    Map<String, Map.Entry<OpType, String>> taken = new TreeMap<>();
    int before;
    do {
      before = taken.size();
      refused.clear();
      ops.forEach(
          (key, op) -> {
            if (taken.put(key, op) == null) {
              quorum.objection(resource, taken).ifPresent(why -> refused.put(key, why));
              taken.keySet().removeAll(refused.keySet());
            }
          });
    } while (taken.size() > before);
    return refused;
  }
}
