package org.kmirror.engine;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;

/** Reads a message from native code. {@code plugin/native/message.h} has the format. */
final class Decoder {
  private final ByteBuffer buffer;

  Decoder(byte[] message) {
    buffer = ByteBuffer.wrap(message).order(ByteOrder.nativeOrder());
  }

  long number() {
    return buffer.getLong();
  }

  int integer() {
    return Math.toIntExact(number());
  }

  /** A count of bytes, which is no use beyond what an array can hold. */
  int limit() {
    long bytes = number();
    return bytes < 0 || bytes > Integer.MAX_VALUE ? Integer.MAX_VALUE : (int) bytes;
  }

  byte code() {
    return (byte) number();
  }

  boolean flag() {
    return number() != 0;
  }

  double real() {
    return buffer.getDouble();
  }

  byte[] bytes() {
    byte[] bytes = new byte[integer()];
    buffer.get(bytes);
    return bytes;
  }

  String text() {
    return new String(bytes(), StandardCharsets.UTF_8);
  }

  <T> List<T> list(Function<Decoder, T> item) {
    List<T> items = new ArrayList<>();
    for (int left = integer(); left > 0; left--) {
      items.add(item.apply(this));
    }
    return Collections.unmodifiableList(items);
  }

  Map<String, String> settings() {
    Map<String, String> settings = new LinkedHashMap<>();
    for (int left = integer(); left > 0; left--) {
      settings.put(text(), text());
    }
    return Collections.unmodifiableMap(settings);
  }

  UUID topicId() {
    ByteBuffer id = ByteBuffer.wrap(bytes());
    return new UUID(id.getLong(), id.getLong());
  }

  PartitionId partition() {
    return new PartitionId(text(), integer());
  }

  Leadership leadership() {
    return new Leadership(partition(), topicId(), integer());
  }
}
