package org.kmirror.kafka.broker;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.image.ConfigurationImage;
import org.apache.kafka.image.MetadataImage;
import org.kmirror.engine.Catalog;
import org.kmirror.engine.HostException;
import org.kmirror.engine.MetadataLog.CatalogEntry;
import org.kmirror.kafka.MirrorTopics;
import org.kmirror.kafka.TopicIds;
import org.kmirror.kafka.state.KeyRing;
import org.kmirror.kafka.state.StoredCatalog;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The catalog of the latest metadata image, with the credentials that this broker can open. */
final class CatalogReader implements MirrorTopics {
  private static final Logger LOG = LoggerFactory.getLogger(CatalogReader.class);

  private final KeyRing keys;
  private volatile Catalog catalog = Catalog.of(List.of());
  // That of the last image that Kafka has acted on. Null until the broker has started.
  private volatile Catalog applied;
  private ConfigurationImage readFrom;
  private int keysTried;
  private boolean lacksKey;

  CatalogReader(KeyRing keys) {
    this.keys = keys;
  }

  @Override
  public Catalog catalog() {
    return catalog;
  }

  /** For the loader thread. Throws if the catalog is damaged, or of a newer format. */
  void read(MetadataImage image) {
    ConfigurationImage settings = image.configs().resourceData().get(StoredCatalog.SLOT.resource());
    if (settings == readFrom && !(lacksKey && keys.size() > keysTried)) {
      return;
    }
    readFrom = settings;
    keysTried = keys.size();
    lacksKey = false;
    List<byte[]> values = new ArrayList<>();
    for (CatalogEntry entry : StoredCatalog.read(image).entries()) {
      if (entry.secret()) {
        open(entry).ifPresent(values::add);
      } else {
        values.add(entry.value());
      }
    }
    catalog = Catalog.of(values);
  }

  @Override
  public Role roleOf(String topic, Uuid id) {
    return switch (catalog.gate(topic, TopicIds.toEngine(id))) {
      case NONE -> Role.ORDINARY;
      case MIRRORED -> Role.MIRROR;
      case STOPPED -> Role.STOPPED;
    };
  }

  /** For the loader thread, once Kafka has acted on the image that was last read. */
  void markApplied() {
    applied = catalog;
  }

  @Override
  public Catalog.Cleanup cleanupOf(String topic, Uuid id) {
    Catalog earlier = applied;
    Catalog latest = catalog;
    if (earlier == null) {
      return new Catalog.Cleanup(false, false, false);
    }
    Catalog.Cleanup now = latest.cleanupOf(topic, TopicIds.toEngine(id));
    if (earlier == latest) {
      return now;
    }
    Catalog.Cleanup before = earlier.cleanupOf(topic, TopicIds.toEngine(id));
    return new Catalog.Cleanup(
        now.byTime() && before.byTime(),
        now.bySize() && before.bySize(),
        now.compactsFreely() && before.compactsFreely());
  }

  /** A mirror can be stopped without its credentials, so their loss must not stop the broker. */
  private Optional<byte[]> open(CatalogEntry entry) {
    Optional<byte[]> value;
    try {
      value = keys.open(entry.key(), entry.value());
    } catch (HostException e) {
      LOG.warn("This broker cannot log in to a mirror's source: {}", e.getMessage());
      return Optional.empty();
    }
    if (value.isEmpty()) {
      lacksKey = true;
      LOG.warn(
          "This broker has no key for {} yet. Another broker hands it over; if none has it, give "
              + "the mirror its credentials again with --alter",
          entry.key());
    }
    return value;
  }
}
