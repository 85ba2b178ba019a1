package org.kmirror.kafka.controller;

import java.util.HashMap;
import java.util.Map;
import kafka.server.ControllerServer;
import org.apache.kafka.controller.QuorumController;
import org.apache.kafka.controller.QuorumFeatures;
import org.apache.kafka.metadata.VersionRange;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.PlugInFeature;

/** Makes this controller support {@link PlugInFeature}. The three steps come in this order. */
public final class FeatureSupport {
  private static final Internals.Field<Short> RANGE_MAX =
      Internals.field(VersionRange.class, "max", short.class);
  private static final Internals.Field<Map<String, VersionRange>> SUPPORTED =
      Internals.field(QuorumFeatures.class, "localSupportedFeatures", Map.class);
  // Its class is in another package in each release.
  private static final Internals.Field<Object> REGISTRAR =
      Internals.field(ControllerServer.class, "registrationManager", Object.class);
  private static final Internals.Field<Map<String, VersionRange>> REGISTERED =
      Internals.field(REGISTRAR.type(), "supportedFeatures", Map.class);
  private static final Internals.Method<Void> APPEND =
      Internals.method(
          QuorumController.class, "appendControlEvent", void.class, String.class, Runnable.class);

  private FeatureSupport() {}

  /**
   * Kafka's controller begins to replay the log as it is built, before any hook can reach it. Until
   * {@link #onBuilt}, the range that it assumes for a feature that it does not know admits ours.
   */
  public static void beforeStart() {
    RANGE_MAX.set(QuorumFeatures.DISABLED, PlugInFeature.ON);
  }

  /** On the controller's thread, so that no replay sees half of the change. */
  static void onBuilt(QuorumController controller, QuorumFeatures features) {
    Runnable change =
        () -> {
          SUPPORTED.set(features, withOurs(SUPPORTED.get(features)));
          RANGE_MAX.set(QuorumFeatures.DISABLED, PlugInFeature.OFF);
        };
    APPEND.call(controller, "kmirror", change);
  }

  /** The controller registers once Kafka's publishers have had their first image. */
  static void beforeFirstImage(ControllerServer server) {
    Object registrar = REGISTRAR.get(server);
    REGISTERED.set(registrar, withOurs(REGISTERED.get(registrar)));
  }

  private static Map<String, VersionRange> withOurs(Map<String, VersionRange> features) {
    Map<String, VersionRange> all = new HashMap<>(features);
    all.put(PlugInFeature.NAME, VersionRange.of(PlugInFeature.OFF, PlugInFeature.ON));
    return Map.copyOf(all);
  }
}
