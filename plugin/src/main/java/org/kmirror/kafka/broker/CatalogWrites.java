package org.kmirror.kafka.broker;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.kafka.image.MetadataImage;
import org.kmirror.engine.HostException;
import org.kmirror.engine.MetadataLog.CatalogEntry;
import org.kmirror.kafka.PlugInFeature;
import org.kmirror.kafka.controller.Operation;
import org.kmirror.kafka.controller.SwapCatalog;
import org.kmirror.kafka.controller.WriteCatalogPart;
import org.kmirror.kafka.state.CatalogHead;
import org.kmirror.kafka.state.CatalogPart;
import org.kmirror.kafka.state.StoredCatalog;

/** Decides how a change of the catalog is stored. */
final class CatalogWrites {
  // A catalog grows only to this share of its limit, so that there is room to stop every topic.
  private static final double GROWN_SHARE = 0.8;
  private static final int STOP_BYTES_MAX = 16;
  // Below this, the whole catalog is not worth writing anew.
  private static final int CHANGE_BYTES_MIN = 64 << 10;

  private CatalogWrites() {}

  /** Each operation must succeed before the next. Throws unless the change is the image's next. */
  static List<Operation> plan(MetadataImage image, CatalogPart change) {
    StoredCatalog present = StoredCatalog.read(image);
    StoredCatalog next = present.after(change);
    byte[] value = next.encode();
    // Release 1.0.0 reads only one value, and may run on a node unless the feature is on.
    boolean upgrading = present.hasTopics() && !PlugInFeature.isOn(image);
    int limit = grown(upgrading ? StoredCatalog.ONE_VALUE_BYTES_MAX : CatalogPart.BYTES_MAX);
    if (value.length > limit
        && value.length - present.encode().length > STOP_BYTES_MAX * change.put().size()) {
      throw tooLarge(value.length, limit, upgrading);
    }
    boolean fitsOneValue = value.length <= grown(StoredCatalog.ONE_VALUE_BYTES_MAX);
    if (upgrading || (!next.hasTopics() && fitsOneValue)) {
      return List.of(new SwapCatalog(value));
    }

    CatalogHead head = CatalogHead.read(StoredCatalog.SLOT.settingsIn(image));
    byte[] part = change.encode();
    // Waiting until the changes outweigh it at most doubles what they write, whatever its size.
    boolean whole =
        !head.hasParts()
            || head.changeBytes() + part.length > Math.max(value.length, CHANGE_BYTES_MIN)
            || outdatesSecret(present, change);
    if (whole) {
      part = new CatalogPart(next.version(), next.entries(), List.of()).encode();
    }
    return WriteCatalogPart.of(next.version(), part, whole, next.hasTopics());
  }

  private static int grown(int bytesMax) {
    return (int) (GROWN_SHARE * bytesMax);
  }

  // An earlier part would keep it in every snapshot.
  private static boolean outdatesSecret(StoredCatalog present, CatalogPart change) {
    Set<String> keys = new HashSet<>(change.removed());
    change.put().stream().map(CatalogEntry::key).forEach(keys::add);
    return present.entries().stream().anyMatch(it -> it.secret() && keys.contains(it.key()));
  }

  private static HostException tooLarge(int size, int limit, boolean upgrading) {
    return new HostException(
        HostException.Kind.INVALID,
        "the mirrors' settings, topics and ACLs would take %d bytes, and the limit is %d%s"
            .formatted(size, limit, upgrading ? " until every node has been upgraded" : ""));
  }
}
