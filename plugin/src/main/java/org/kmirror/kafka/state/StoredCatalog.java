package org.kmirror.kafka.state;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.image.MetadataImage;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.MetadataLog.CatalogEntry;

/**
 * The catalog that the metadata log holds. {@link #SLOT} has either all of it, in format 1, or the
 * {@link CatalogHead} of its parts.
 *
 * @param entries the value of each secret one is sealed by a {@link KeyRing}
 */
public record StoredCatalog(long version, List<CatalogEntry> entries) {
  public static final Slot SLOT = new Slot(Slot.shelf(0), "kmirror.catalog");

  /** Of format 1. In Base64 this still fits the 8 MiB of a batch of the metadata log. */
  public static final int ONE_VALUE_BYTES_MAX = 5 << 20;

  static final String WHAT = "the stored mirror metadata";
  static final int FORMAT = 1;

  // Stored keys never change, and a controller has no library to ask.
  private static final String TOPIC_KEY_PREFIX = "topic/";
  private static final String GUARD_KEY_PREFIX = "guard/";

  /** Throws if it is damaged, or of a newer format. */
  public static StoredCatalog read(MetadataImage image) {
    return read(resource -> Slot.settingsIn(image, resource));
  }

  /** The same, from the settings of each resource. */
  public static StoredCatalog read(Function<ConfigResource, Map<String, String>> settings) {
    Map<String, String> own = settings.apply(SLOT.resource());
    CatalogHead head = CatalogHead.read(own);
    if (!head.hasParts()) {
      return SLOT.read(own).map(StoredCatalog::decode).orElse(new StoredCatalog(0, List.of()));
    }
    SortedMap<String, CatalogEntry> byKey = new TreeMap<>();
    for (long version = head.base(); version <= head.version(); version++) {
      CatalogPart.read(version, settings).applyTo(byKey);
    }
    return new StoredCatalog(head.version(), List.copyOf(byKey.values()));
  }

  /** Throws if the bytes are damaged, or not of format 1. */
  public static StoredCatalog decode(byte[] bytes) {
    Decoder in = new Decoder(bytes, WHAT).version(FORMAT);
    return new StoredCatalog(in.int64(), in.list(CatalogPart::decodeEntry));
  }

  /** Whether any topic is in a mirror, in whatever state, or depends on another cluster's. */
  public boolean hasTopics() {
    return entries.stream()
        .map(CatalogEntry::key)
        .anyMatch(key -> key.startsWith(TOPIC_KEY_PREFIX) || key.startsWith(GUARD_KEY_PREFIX));
  }

  /**
   * Those of these local topics that are mirroring or paused, in the order of their names.
   *
   * @param ids gives the id that a name has now, or null if there is no such topic
   */
  public Set<String> copiesAmong(Predicate<String> names, Function<String, UUID> ids) {
    Set<String> copies = new LinkedHashSet<>();
    for (CatalogEntry entry : entries) {
      if (entry.key().startsWith(TOPIC_KEY_PREFIX)) {
        String name = entry.key().substring(TOPIC_KEY_PREFIX.length());
        UUID id = names.test(name) ? ids.apply(name) : null;
        if (id != null && TopicEntry.isCopy(entry.value(), id)) {
          copies.add(name);
        }
      }
    }
    return copies;
  }

  /** In format 1. */
  public byte[] encode() {
    return new Encoder()
        .int32(FORMAT)
        .int64(version)
        .list(entries, CatalogPart::encodeEntry)
        .toBytes();
  }

  /** Throws unless the change is the next. */
  public StoredCatalog after(CatalogPart change) {
    CatalogHead.checkFollows(change.version(), version);
    SortedMap<String, CatalogEntry> byKey = new TreeMap<>();
    entries.forEach(entry -> byKey.put(entry.key(), entry));
    change.applyTo(byKey);
    return new StoredCatalog(change.version(), List.copyOf(byKey.values()));
  }
}
