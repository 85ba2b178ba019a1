package org.kmirror.engine;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.BiConsumer;

/** Writes a message for native code. {@code plugin/native/message.h} has the format. */
final class Encoder {
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final ByteBuffer word = ByteBuffer.allocate(Long.BYTES).order(ByteOrder.nativeOrder());

  byte[] finish() {
    return out.toByteArray();
  }

  Encoder number(long value) {
    out.writeBytes(word.putLong(0, value).array());
    return this;
  }

  Encoder flag(boolean value) {
    return number(value ? 1 : 0);
  }

  Encoder real(double value) {
    return number(Double.doubleToRawLongBits(value));
  }

  Encoder bytes(byte[] value) {
    number(value.length);
    out.writeBytes(value);
    return this;
  }

  Encoder text(String value) {
    return bytes(value.getBytes(StandardCharsets.UTF_8));
  }

  <T> Encoder list(Collection<T> items, BiConsumer<Encoder, T> item) {
    // A copy, so that the count stays true if another thread changes the collection.
    List<T> copy = new ArrayList<>(items);
    number(copy.size());
    copy.forEach(each -> item.accept(this, each));
    return this;
  }

  Encoder settings(Map<String, String> settings) {
    return list(settings.entrySet(), (to, entry) -> to.text(entry.getKey()).text(entry.getValue()));
  }

  Encoder topicId(UUID id) {
    ByteBuffer bytes = ByteBuffer.allocate(2 * Long.BYTES);
    bytes.putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits());
    return bytes(bytes.array());
  }

  Encoder partition(PartitionId partition) {
    return text(partition.topic()).number(partition.partition());
  }

  Encoder leadership(Leadership leadership) {
    return partition(leadership.partition())
        .topicId(leadership.topicId())
        .number(leadership.epoch());
  }

  Encoder error(HostException error) {
    String message = error.getMessage();
    return number(error.kind().code()).text(message == null ? "" : message);
  }
}
