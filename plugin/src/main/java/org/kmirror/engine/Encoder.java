package org.kmirror.engine;

import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.BiConsumer;

/**
 * Writes what crosses JNI, what goes from node to node, and what is stored: big-endian, with int32
 * lengths and counts. Stored data depends on it, so no method's output may ever change.
 */
public final class Encoder {
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();

  /** One byte, 0 or 1. */
  public Encoder flag(boolean value) {
    return int8((byte) (value ? 1 : 0));
  }

  /** One byte. */
  public Encoder int8(byte value) {
    out.write(value);
    return this;
  }

  /** Two bytes. */
  public Encoder int16(short value) {
    return int8((byte) (value >> Byte.SIZE)).int8((byte) value);
  }

  /** Four bytes. */
  public Encoder int32(int value) {
    return int16((short) (value >> Short.SIZE)).int16((short) value);
  }

  /** Eight bytes. */
  public Encoder int64(long value) {
    return int32((int) (value >>> Integer.SIZE)).int32((int) value);
  }

  /** The eight bytes of IEEE 754. */
  public Encoder real(double value) {
    return int64(Double.doubleToRawLongBits(value));
  }

  /** Sixteen bytes. */
  public Encoder uuid(UUID value) {
    return int64(value.getMostSignificantBits()).int64(value.getLeastSignificantBits());
  }

  /** The length, then the bytes. */
  public Encoder bytes(byte[] value) {
    int32(value.length).out.writeBytes(value);
    return this;
  }

  /** As its bytes in UTF-8. */
  public Encoder string(String value) {
    return bytes(value.getBytes(StandardCharsets.UTF_8));
  }

  /** The count, then the items. */
  public <T> Encoder list(Collection<T> items, BiConsumer<Encoder, T> item) {
    // A copy, so that the count stays true if another thread changes the collection.
    List<T> copy = new ArrayList<>(items);
    int32(copy.size());
    copy.forEach(each -> item.accept(this, each));
    return this;
  }

  /** A list of keys, each with its value. */
  public Encoder settings(Map<String, String> settings) {
    return list(settings.entrySet(), (to, set) -> to.string(set.getKey()).string(set.getValue()));
  }

  /** Whether it is a success, then its value, or else its error's kind and message. */
  public <T> Encoder result(Result<T> result, BiConsumer<Encoder, T> value) {
    flag(result.error() == null);
    if (result.error() == null) {
      value.accept(this, result.value());
      return this;
    }
    return string(result.error().kind().name()).string(result.error().getMessage());
  }

  /** All that was written. */
  public byte[] toBytes() {
    return out.toByteArray();
  }
}
