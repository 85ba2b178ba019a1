package org.kmirror.kafka.state;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import org.kmirror.engine.HostException;

/**
 * Reads two fields of a topic's entry in the catalog, for a controller, which has no library to
 * ask. They are in {@code state/state.proto}, and a format version never changes them.
 */
final class TopicEntry {
  private static final short FORMAT = 1;
  // CatalogChange.topics, TopicRecord.desired and TopicRecord.id.
  private static final int TOPICS = 3;
  private static final int DESIRED = 3;
  private static final int ID = 4;
  private static final Long STOPPED = 7L;

  private static final int VARINT = 0;
  private static final int FIXED_64 = 1;
  private static final int BYTES = 2;
  private static final int FIXED_32 = 5;

  private TopicEntry() {}

  /** Whether it is of the topic with this id, and that is not stopped. */
  static boolean isCopy(byte[] value, UUID topicId) {
    ByteBuffer in = ByteBuffer.wrap(value);
    if (in.remaining() < Short.BYTES
        || in.getShort() != FORMAT
        || !(fields(in).get(TOPICS) instanceof ByteBuffer nested)) {
      throw unreadable();
    }
    Map<Integer, Object> topic = fields(nested);
    UUID none = new UUID(0, 0);
    UUID id =
        topic.get(ID) instanceof ByteBuffer bytes && bytes.remaining() == 2 * Long.BYTES
            ? new UUID(bytes.getLong(), bytes.getLong())
            : none;
    return !STOPPED.equals(topic.get(DESIRED)) && (id.equals(topicId) || id.equals(none));
  }

  /** The last value of each field of a Protobuf message, as a Long or a ByteBuffer. */
  private static Map<Integer, Object> fields(ByteBuffer in) {
    Map<Integer, Object> fields = new HashMap<>();
    while (in.hasRemaining()) {
      long tag = varint(in);
      fields.put((int) (tag >>> 3), value(in, (int) tag & 7));
    }
    return fields;
  }

  private static Object value(ByteBuffer in, int wireType) {
    return switch (wireType) {
      case VARINT -> varint(in);
      case FIXED_64 -> take(in, Long.BYTES);
      case BYTES -> take(in, varint(in));
      case FIXED_32 -> take(in, Integer.BYTES);
      default -> throw unreadable();
    };
  }

  private static long varint(ByteBuffer in) {
    long value = 0;
    for (int shift = 0; shift < Long.SIZE && in.hasRemaining(); shift += 7) {
      byte next = in.get();
      value |= (next & 0x7FL) << shift;
      if (next >= 0) {
        return value;
      }
    }
    throw unreadable();
  }

  private static ByteBuffer take(ByteBuffer in, long size) {
    if (size < 0 || size > in.remaining()) {
      throw unreadable();
    }
    ByteBuffer part = in.slice(in.position(), (int) size);
    in.position(in.position() + (int) size);
    return part;
  }

  private static HostException unreadable() {
    return new HostException(
        HostException.Kind.CORRUPT, "a topic's mirror metadata is damaged, or of a newer format");
  }
}
