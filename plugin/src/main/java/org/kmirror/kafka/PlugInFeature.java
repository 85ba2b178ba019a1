package org.kmirror.kafka;

import java.util.HashMap;
import java.util.Map;
import kafka.server.BrokerServer;
import org.apache.kafka.common.feature.Features;
import org.apache.kafka.common.feature.SupportedVersionRange;
import org.apache.kafka.image.MetadataImage;
import org.apache.kafka.server.BrokerFeatures;

/**
 * A feature of the cluster, like {@code metadata.version}, that only nodes with the plug-in
 * support. While it is on, Kafka itself registers no other broker, and any other controller halts.
 */
public final class PlugInFeature {
  /** Kafka's refusals quote it. */
  public static final String NAME = "kmirror-plugin.required";

  /** Never turned on. By supporting it, a broker tells that it may be up without all its logs. */
  public static final String SEVERAL_DISKS = "kmirror-plugin.several-log-dirs";

  public static final short OFF = 0;
  public static final short ON = 1;

  private static final Internals.Field<BrokerFeatures> SUPPORTED =
      Internals.field(BrokerServer.class, "brokerFeatures", BrokerFeatures.class);

  private PlugInFeature() {}

  /** If so, every node that can serve has a plug-in that knows this feature. */
  public static boolean isOn(MetadataImage image) {
    return image.features().finalizedVersions().containsKey(NAME);
  }

  /** Takes a broker that has yet to start. */
  static void supportOn(BrokerServer broker) {
    Map<String, SupportedVersionRange> features = new HashMap<>();
    features.put(NAME, new SupportedVersionRange(OFF, ON));
    if (broker.config().logDirs().size() > 1) {
      features.put(SEVERAL_DISKS, new SupportedVersionRange(OFF, ON));
    }
    SUPPORTED.set(
        broker,
        BrokerFeatures.createDefault(
            broker.config().unstableFeatureVersionsEnabled(),
            Features.supportedFeatures(features)));
  }
}
