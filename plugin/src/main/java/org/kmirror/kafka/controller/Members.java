package org.kmirror.kafka.controller;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import kafka.server.ControllerServer;
import org.apache.kafka.common.metadata.FeatureLevelRecord;
import org.apache.kafka.common.network.ListenerName;
import org.apache.kafka.controller.BrokerHeartbeatManager;
import org.apache.kafka.controller.ClusterControlManager;
import org.apache.kafka.controller.FeatureControlManager;
import org.apache.kafka.controller.QuorumController;
import org.apache.kafka.controller.QuorumFeatures;
import org.apache.kafka.metadata.BrokerRegistration;
import org.apache.kafka.metadata.ControllerRegistration;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.kafka.CallShim;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.PlugInFeature;

/**
 * Keeps {@link PlugInFeature} on for as long as a mirror has a topic, even a stopped one: a replica
 * may still lack its stop. For the controller's thread.
 */
final class Members {
  private static final Internals.Field<ClusterControlManager> CLUSTER =
      Internals.field(QuorumController.class, "clusterControl", ClusterControlManager.class);
  private static final Internals.Field<FeatureControlManager> FEATURES =
      Internals.field(QuorumController.class, "featureControl", FeatureControlManager.class);
  private static final Internals.Field<Map<Integer, BrokerRegistration>> BROKERS =
      Internals.field(ClusterControlManager.class, "brokerRegistrations", Map.class);
  private static final Internals.Field<Map<Integer, ControllerRegistration>> CONTROLLERS =
      Internals.field(ClusterControlManager.class, "controllerRegistrations", Map.class);
  private static final Internals.Field<Map<String, Short>> LEVELS =
      Internals.field(FeatureControlManager.class, "finalizedVersions", Map.class);
  private static final Internals.Field<QuorumFeatures> QUORUM =
      Internals.field(FeatureControlManager.class, "quorumFeatures", QuorumFeatures.class);
  private static final Internals.Method<BrokerHeartbeatManager> HEARTBEATS =
      Internals.method(
          ClusterControlManager.class, "heartbeatManager", BrokerHeartbeatManager.class);
  private static final Internals.Method<Long> LOWEST_OFFSET =
      Internals.method(BrokerHeartbeatManager.class, "lowestActiveOffset", long.class);

  private final ControllerServer server;
  private final ClusterControlManager cluster;
  private final FeatureControlManager features;

  Members(ControllerServer server) {
    this.server = server;
    QuorumController controller = (QuorumController) server.controller();
    cluster = CLUSTER.get(controller);
    features = FEATURES.get(controller);
    FeatureSupport.onBuilt(controller, QUORUM.get(features));
  }

  boolean isRegistered(int broker, long epoch) {
    BrokerRegistration registration = BROKERS.get(cluster).get(broker);
    return registration != null && registration.epoch() == epoch;
  }

  boolean needPlugIn() {
    return LEVELS.get(features).containsKey(PlugInFeature.NAME);
  }

  /** How many brokers Kafka places new replicas on. One that is down counts. */
  int placeable() {
    return (int) BROKERS.get(cluster).values().stream().filter(CallShim::takesReplicas).count();
  }

  /** How far every broker has acted on the metadata log; -1 unless each {@link #hasAllLogs}. */
  long appliedByAll() {
    return BROKERS.get(cluster).values().stream().allMatch(Members::hasAllLogs)
        ? LOWEST_OFFSET.call(HEARTBEATS.call(cluster))
        : -1;
  }

  /** Whether it is sure to be up with all its disks. No registration names a disk that is not. */
  static boolean hasAllLogs(BrokerRegistration broker) {
    return !broker.fenced()
        && !broker.inControlledShutdown()
        && !broker.supportedFeatures().containsKey(PlugInFeature.SEVERAL_DISKS);
  }

  /**
   * What goes with a change of the catalog. Topics from a release without the feature go on
   * mirroring while the nodes are upgraded, but no first topic joins without it.
   */
  List<ApiMessageAndVersion> plan(boolean hadTopics, boolean hasTopics) {
    if (hasTopics == needPlugIn()) {
      return List.of();
    }
    if (!hasTopics) {
      return level(PlugInFeature.OFF);
    }
    List<String> lacking = lacking();
    if (!lacking.isEmpty() && !hadTopics) {
      throw new HostException(Kind.FAILED, advice(lacking));
    }
    return lacking.isEmpty() ? level(PlugInFeature.ON) : List.of();
  }

  /** Throws if a node of release 1.0.0, or one without the plug-in, may be in the cluster. */
  void checkAllHavePlugIn() {
    List<String> lacking = needPlugIn() ? List.of() : lacking();
    if (!lacking.isEmpty()) {
      throw new HostException(Kind.FAILED, advice(lacking));
    }
  }

  /**
   * The nodes whose last registration lacks the feature. A fenced broker counts, since it may
   * resume without registering again.
   */
  List<String> lacking() {
    List<String> lacking = new ArrayList<>();
    BROKERS.get(cluster).values().stream()
        .filter(broker -> !broker.supportedFeatures().containsKey(PlugInFeature.NAME))
        .map(BrokerRegistration::id)
        .sorted()
        .forEach(id -> lacking.add("broker " + id));
    for (int id : otherVoters()) {
      ControllerRegistration voter = CONTROLLERS.get(cluster).get(id);
      if (voter == null || !voter.supportedFeatures().containsKey(PlugInFeature.NAME)) {
        lacking.add("controller " + id);
      }
    }
    return lacking;
  }

  static String advice(List<String> lacking) {
    return "not every node has registered with this release of the mirroring plug-in: "
        + String.join(", ", lacking)
        + ". Start each with it, or unregister a broker that is gone for good. Controllers "
        + "register from metadata.version 3.7 on";
  }

  // A controller stays registered after it has left the quorum.
  private SortedSet<Integer> otherVoters() {
    ListenerName listener = new ListenerName(server.config().controllerListenerNames().get(0));
    SortedSet<Integer> ids = new TreeSet<>(QUORUM.get(features).quorumNodeIds());
    ids.addAll(CONTROLLERS.get(cluster).keySet());
    ids.remove(server.config().nodeId());
    ids.removeIf(id -> server.raftManager().client().voterNode(id, listener).isEmpty());
    return ids;
  }

  private static List<ApiMessageAndVersion> level(short level) {
    FeatureLevelRecord record =
        new FeatureLevelRecord().setName(PlugInFeature.NAME).setFeatureLevel(level);
    return List.of(new ApiMessageAndVersion(record, (short) 0));
  }
}
