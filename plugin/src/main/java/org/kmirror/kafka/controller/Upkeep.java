package org.kmirror.kafka.controller;

import java.util.List;
import java.util.function.Supplier;
import kafka.server.ControllerServer;
import org.apache.kafka.image.ConfigurationImage;
import org.apache.kafka.image.MetadataDelta;
import org.apache.kafka.image.MetadataImage;
import org.apache.kafka.image.loader.LoaderManifest;
import org.apache.kafka.image.publisher.MetadataPublisher;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.HostException;
import org.kmirror.kafka.PlugInFeature;
import org.kmirror.kafka.state.CatalogHead;
import org.kmirror.kafka.state.CatalogPart;
import org.kmirror.kafka.state.Slot;
import org.kmirror.kafka.state.StoredCatalog;
import org.kmirror.kafka.state.StoredProducerIds;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What a controller does unasked: it completes an upgrade of the plug-in, prepares for its removal,
 * and forgets deleted topics and the outdated parts of the catalog. It must come before Kafka's own
 * publishers.
 */
final class Upkeep implements MetadataPublisher {
  private static final Logger LOG = LoggerFactory.getLogger(Upkeep.class);

  private final ControllerServer server;
  private final Quorum quorum;
  private final OriginSweep origins = new OriginSweep();

  // For the loader's thread.
  private boolean begun;
  private ConfigurationImage readFrom;
  private boolean hasTopics;
  private boolean snapshotDue;
  private boolean mayHaveOldParts;
  // For the controller's.
  private List<String> reported = List.of();

  Upkeep(ControllerServer server, Quorum quorum) {
    this.server = server;
    this.quorum = quorum;
  }

  @Override
  public String name() {
    return "kmirror-controller";
  }

  @Override
  public void onMetadataUpdate(MetadataDelta delta, MetadataImage image, LoaderManifest manifest) {
    if (!begun) {
      begun = true;
      FeatureSupport.beforeFirstImage(server);
    }
    read(image.configs().resourceData().get(StoredCatalog.SLOT.resource()));
    if (readFrom != null && StoredProducerIds.SLOT.settingsIn(image).isEmpty()) {
      catchUp(() -> AvoidProducerIds.planFirst(quorum));
    }
    if (hasTopics && !PlugInFeature.isOn(image)) {
      catchUp(this::planFeature);
    }
    mayHaveOldParts =
        mayHaveOldParts
            && CatalogPart.removals(it -> Slot.settingsIn(image, it)).findAny().isPresent();
    if (mayHaveOldParts) {
      catchUp(() -> CatalogPart.removals(quorum::settings).limit(quorum.recordsMax()).toList());
    }
    if (origins.note(delta, image)) {
      catchUp(() -> origins.plan(quorum));
    }
    if (snapshotDue && !PlugInFeature.isOn(image) && image.provenance().isOffsetBatchAligned()) {
      snapshotDue = false;
      snapshot(image);
    }
  }

  /**
   * A controller without the plug-in halts at the record that turned the feature on, however old.
   * From a later snapshot it never meets that record.
   */
  private void snapshot(MetadataImage image) {
    try {
      server.sharedServer().snapshotEmitter().maybeEmit(image);
      LOG.info("No mirror has a topic, so this controller can now run without the plug-in");
    } catch (RuntimeException e) {
      LOG.warn("Restart this controller once before you remove the plug-in: no snapshot", e);
    }
  }

  private void read(ConfigurationImage settings) {
    if (settings == readFrom) {
      return;
    }
    readFrom = settings;
    try {
      hasTopics = CatalogHead.read(settings.data()).hasTopics();
      // An image may skip the whole life of a mirror, so any change counts.
      snapshotDue = !hasTopics;
      mayHaveOldParts = true;
    } catch (HostException e) {
      // The brokers halt and say so. The quorum goes on.
      LOG.warn("Cannot read the mirror metadata: {}", e.getMessage());
      hasTopics = false;
      mayHaveOldParts = false;
      snapshotDue = false;
    }
  }

  /** Writes what no broker asks for, if this controller is the active one. */
  private void catchUp(Supplier<List<ApiMessageAndVersion>> plan) {
    if (!server.raftManager().client().leaderAndEpoch().isLeader(server.config().nodeId())) {
      return;
    }
    quorum.write(
        () -> {
          try {
            return plan.get();
          } catch (RuntimeException e) {
            LOG.error("Cannot bring the plug-in's stored state up to date", e);
            return List.of();
          }
        },
        offset -> {});
  }

  private List<ApiMessageAndVersion> planFeature() {
    List<String> lacking = quorum.members().lacking();
    if (!lacking.isEmpty() && !lacking.equals(reported)) {
      LOG.warn("A node could still start without the plug-in, as {}", Members.advice(lacking));
    }
    reported = lacking;
    if (!lacking.isEmpty()) {
      return List.of();
    }
    boolean topics = CatalogHead.read(quorum.settings(StoredCatalog.SLOT.resource())).hasTopics();
    return quorum.members().plan(topics, topics);
  }

  @Override
  public void close() {}
}
