package org.kmirror.kafka.rpc;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.UUID;
import java.util.function.BiConsumer;
import org.kmirror.engine.Result;

/** Writes the plug-in's messages and stored values: big-endian, with int32 lengths and counts. */
public final class Encoder {
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();

  /** One byte, 0 or 1. */
  public Encoder flag(boolean value) {
    out.write(value ? 1 : 0);
    return this;
  }

  /** Four bytes. */
  public Encoder int32(int value) {
    out.writeBytes(ByteBuffer.allocate(Integer.BYTES).putInt(value).array());
    return this;
  }

  /** Eight bytes. */
  public Encoder int64(long value) {
    return int32((int) (value >>> Integer.SIZE)).int32((int) value);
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
    int32(items.size());
    items.forEach(each -> item.accept(this, each));
    return this;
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
