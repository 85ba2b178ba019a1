package org.kmirror.kafka.state;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.MetadataLog.CatalogEntry;

/** One change of the catalog, or all of it at that version, as the metadata log holds it. */
public record CatalogPart(long version, List<CatalogEntry> put, List<String> removed) {
  /** Every node holds the catalog several times over on its heap while it reads it. */
  public static final int BYTES_MAX = 80 << 20;

  // The number of shelves is part of the format.
  private static final List<ConfigResource> SHELVES =
      IntStream.range(300, 364).mapToObj(Slot::shelf).toList();
  private static final String KEY_PREFIX = "kmirror.catalog.part/";
  private static final int FORMAT = 1;

  /** Where the part of that version is kept. */
  public static Slot slot(long version) {
    return new Slot(SHELVES.get(Math.floorMod(version, SHELVES.size())), KEY_PREFIX + version);
  }

  /** The records that remove the parts which no longer count. */
  public static Stream<ApiMessageAndVersion> removals(
      Function<ConfigResource, Map<String, String>> settings) {
    CatalogHead head = CatalogHead.read(settings.apply(StoredCatalog.SLOT.resource()));
    long first = head.hasParts() ? head.base() : head.version() + 1;
    return SHELVES.stream()
        .flatMap(
            shelf ->
                settings.apply(shelf).keySet().stream()
                    .filter(setting -> versionOf(setting) < first)
                    .map(setting -> Slot.record(shelf, setting, null)));
  }

  private static long versionOf(String setting) {
    return Long.parseLong(setting, KEY_PREFIX.length(), setting.indexOf('#'), 10);
  }

  static CatalogPart read(long version, Function<ConfigResource, Map<String, String>> settings) {
    Slot slot = slot(version);
    return slot.read(settings.apply(slot.resource()))
        .map(CatalogPart::decode)
        .orElseThrow(
            () -> new HostException(HostException.Kind.CORRUPT, slot.key() + " is missing"));
  }

  /** Throws if the bytes are damaged, or of another format. */
  public static CatalogPart decode(byte[] bytes) {
    Decoder in = new Decoder(bytes, "a part of " + StoredCatalog.WHAT).version(FORMAT);
    return new CatalogPart(in.int64(), in.list(CatalogPart::decodeEntry), in.list(Decoder::string));
  }

  /** Its stored form. */
  public byte[] encode() {
    Encoder out = new Encoder().int32(FORMAT).int64(version);
    return out.list(put, CatalogPart::encodeEntry).list(removed, Encoder::string).toBytes();
  }

  static CatalogEntry decodeEntry(Decoder in) {
    return new CatalogEntry(in.string(), in.bytes(), in.flag());
  }

  static Encoder encodeEntry(Encoder out, CatalogEntry entry) {
    return out.string(entry.key()).bytes(entry.value()).flag(entry.secret());
  }

  void applyTo(Map<String, CatalogEntry> byKey) {
    removed.forEach(byKey::remove);
    put.forEach(entry -> byKey.put(entry.key(), entry));
  }
}
