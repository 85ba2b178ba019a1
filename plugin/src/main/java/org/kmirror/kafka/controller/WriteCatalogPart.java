package org.kmirror.kafka.controller;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.kafka.state.CatalogHead;
import org.kmirror.kafka.state.CatalogPart;
import org.kmirror.kafka.state.Slot;
import org.kmirror.kafka.state.StoredCatalog;

/**
 * Writes a portion of the catalog's next part. The last one also moves the head there. Where {@link
 * Staging} has not kept two brokers apart, the digest shows that their portions are mixed.
 *
 * @param digest the part's SHA-256; empty unless this is its last portion
 * @param whole the part has every entry, and replaces those before it
 */
public record WriteCatalogPart(
    long version, int position, byte[] bytes, byte[] digest, boolean whole, boolean hasTopics)
    implements Operation {
  static final String NAME = "WriteCatalogPart";

  // In Base64, half of a batch of the metadata log.
  private static final int PORTION_BYTES = 128 * Slot.PIECE_BYTES;

  /** The writes of an encoded part, each of which must succeed before the next. */
  public static List<Operation> of(long version, byte[] part, boolean whole, boolean hasTopics) {
    List<Operation> writes = new ArrayList<>();
    for (int begin = 0; begin < part.length; begin += PORTION_BYTES) {
      int end = Math.min(begin + PORTION_BYTES, part.length);
      byte[] portion = Arrays.copyOfRange(part, begin, end);
      byte[] digest = end == part.length ? digestOf(part) : new byte[0];
      writes.add(new WriteCatalogPart(version, begin, portion, digest, whole, hasTopics));
    }
    return writes;
  }

  /** In place of the refusal of a controller that does not know this operation. */
  public static HostException controllerIsOlder() {
    return new HostException(Kind.FAILED, Members.advice(List.of("the active controller")));
  }

  static WriteCatalogPart decode(Decoder in) {
    return new WriteCatalogPart(
        in.int64(), in.int32(), in.bytes(), in.bytes(), in.flag(), in.flag());
  }

  @Override
  public byte[] encode() {
    Encoder out = new Encoder().string(NAME).int64(version).int32(position).bytes(bytes);
    return out.bytes(digest).flag(whole).flag(hasTopics).toBytes();
  }

  @Override
  public List<ApiMessageAndVersion> plan(Quorum quorum) {
    if (position < 0
        || position % PORTION_BYTES != 0
        || bytes.length > PORTION_BYTES
        || position > CatalogPart.BYTES_MAX - bytes.length) {
      throw new HostException(Kind.INVALID, "that is no portion of the mirror metadata");
    }
    Map<String, String> headSettings = quorum.settings(StoredCatalog.SLOT.resource());
    CatalogHead head = CatalogHead.read(headSettings);
    CatalogHead.checkFollows(version, head.version());
    quorum.members().checkAllHavePlugIn();
    quorum.staging().admit(version, position == 0, digest.length > 0);
    Slot slot = CatalogPart.slot(version);
    Map<String, String> settings = quorum.settings(slot.resource());
    List<ApiMessageAndVersion> records = new ArrayList<>(slot.writeFrom(settings, position, bytes));
    if (digest.length == 0) {
      return records;
    }
    check(position == 0 ? new byte[0] : slot.read(settings).orElse(new byte[0]), head);
    long changeBytes = whole ? 0 : head.changeBytes() + position + bytes.length;
    long base = whole ? version : head.base();
    CatalogHead next = new CatalogHead(version, base, changeBytes, hasTopics);
    records.addAll(StoredCatalog.SLOT.write(headSettings, next.encode()));
    records.addAll(quorum.members().plan(head.hasTopics(), hasTopics));
    records.addAll(AvoidProducerIds.planFirst(quorum));
    return records;
  }

  // Every broker stops at a catalog that it cannot read.
  private void check(byte[] staged, CatalogHead head) {
    int before = Math.min(position, staged.length);
    byte[] part =
        ByteBuffer.allocate(position + bytes.length).put(staged, 0, before).put(bytes).array();
    if (!Arrays.equals(digestOf(part), digest)) {
      throw new HostException(Kind.RETRIABLE, "another change of the mirrors came in between");
    }
    if (CatalogPart.decode(part).version() != version || !(whole || head.hasParts())) {
      throw new HostException(Kind.INVALID, "that part does not continue the mirror metadata");
    }
  }

  private static byte[] digestOf(byte[] part) {
    try {
      return MessageDigest.getInstance("SHA-256").digest(part);
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every JVM has it", e);
    }
  }
}
