package org.kmirror.kafka.state;

import java.util.Map;
import java.util.Optional;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;

/**
 * Says which {@link CatalogPart parts} make up the catalog: a whole one, and each change since. A
 * part counts only once this names it, so a change is atomic however many writes it takes.
 *
 * @param base the version of the whole part; 0 if the catalog is one value, and has no parts
 * @param changeBytes the size of the parts after it
 */
public record CatalogHead(long version, long base, long changeBytes, boolean hasTopics) {
  private static final int FORMAT = 2;

  /** From the settings of {@link StoredCatalog#SLOT}'s resource, in either format. */
  public static CatalogHead read(Map<String, String> settings) {
    Optional<byte[]> stored = StoredCatalog.SLOT.read(settings);
    if (stored.isEmpty()) {
      return new CatalogHead(0, 0, 0, false);
    }
    if (new Decoder(stored.get(), StoredCatalog.WHAT).int32() == StoredCatalog.FORMAT) {
      StoredCatalog catalog = StoredCatalog.decode(stored.get());
      return new CatalogHead(catalog.version(), 0, 0, catalog.hasTopics());
    }
    Decoder in = new Decoder(stored.get(), StoredCatalog.WHAT).version(FORMAT);
    return new CatalogHead(in.int64(), in.int64(), in.int64(), in.flag());
  }

  /** Throws a conflict unless {@code next} is the version after {@code present}. */
  public static void checkFollows(long next, long present) {
    if (next != present + 1) {
      throw new HostException(
          HostException.Kind.CONFLICT, "catalog version " + next + " does not follow " + present);
    }
  }

  public boolean hasParts() {
    return base > 0;
  }

  /** Its stored form. */
  public byte[] encode() {
    Encoder out = new Encoder().int32(FORMAT).int64(version).int64(base);
    return out.int64(changeBytes).flag(hasTopics).toBytes();
  }
}
