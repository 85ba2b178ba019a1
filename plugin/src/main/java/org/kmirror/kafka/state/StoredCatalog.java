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
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.MetadataLog.CatalogEntry;

/**
 * The catalog as the metadata log holds it. It is one value, so a change of any number of topics is
 * a few records, and fits one atomic batch.
 *
 * @param entries the value of each secret one is sealed by a {@link KeyRing}
 */
public record StoredCatalog(long version, List<CatalogEntry> entries) {
  public static final Slot SLOT = new Slot(Slot.shelf(0), "kmirror.catalog");

  /** In Base64 this still fits the 8 MiB of a batch of the metadata log. */
  public static final int BYTES_MAX = 5 << 20;

  private static final int FORMAT = 1;
  // Stored keys never change, and a controller has no library to ask.
  private static final String TOPIC_KEY_PREFIX = "topic/";
  private static final String GUARD_KEY_PREFIX = "guard/";
  // A catalog grows only to here, so that there is always room to stop every topic.
  private static final int GROWN_BYTES_MAX = 4 << 20;
  private static final int STOP_BYTES_MAX = 16;

  /** The catalog among the settings of {@link #SLOT}'s resource. */
  public static StoredCatalog read(Map<String, String> settings) {
    return SLOT.read(settings).map(StoredCatalog::decode).orElse(new StoredCatalog(0, List.of()));
  }

  /** Throws if the bytes are damaged, or of another format. */
  public static StoredCatalog decode(byte[] bytes) {
    Decoder in = new Decoder(bytes, "the stored mirror metadata").version(FORMAT);
    return new StoredCatalog(
        in.int64(), in.list(BYTES_MAX, e -> new CatalogEntry(e.string(), e.bytes(), e.flag())));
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

  /** Its stored form. */
  public byte[] encode() {
    return new Encoder()
        .int32(FORMAT)
        .int64(version)
        .list(entries, (out, e) -> out.string(e.key()).bytes(e.value()).flag(e.secret()))
        .toBytes();
  }

  /** The next version. Throws if it would be too large. */
  public StoredCatalog next(List<CatalogEntry> put, List<String> removed) {
    SortedMap<String, CatalogEntry> byKey = new TreeMap<>();
    entries.forEach(entry -> byKey.put(entry.key(), entry));
    removed.forEach(byKey::remove);
    put.forEach(entry -> byKey.put(entry.key(), entry));
    StoredCatalog next = new StoredCatalog(version + 1, List.copyOf(byKey.values()));
    int size = next.encode().length;
    if (size > GROWN_BYTES_MAX && size - encode().length > STOP_BYTES_MAX * put.size()) {
      throw new HostException(
          HostException.Kind.INVALID,
          "the mirrors' settings, topics and ACLs would take "
              + size
              + " bytes, and the limit is "
              + GROWN_BYTES_MAX);
    }
    return next;
  }
}
