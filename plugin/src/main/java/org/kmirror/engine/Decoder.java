package org.kmirror.engine;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import org.kmirror.engine.HostException.Kind;

/** Reads what {@link Encoder} wrote. Bad bytes throw a {@link HostException} that names them. */
public final class Decoder {
  private final ByteBuffer in;
  private final String what;

  /** {@code what} says what the bytes are, for errors. */
  public Decoder(byte[] bytes, String what) {
    this.in = ByteBuffer.wrap(bytes);
    this.what = what;
  }

  /** For a message from native code. */
  Decoder(byte[] bytes) {
    this(bytes, "a message from the engine");
  }

  /** Reads a format's version, and refuses any but {@code known}. */
  public Decoder version(int known) {
    int version = int32();
    if (version != known) {
      throw new HostException(
          Kind.UNSUPPORTED,
          what + " has format version " + version + ", and this plug-in reads only " + known);
    }
    return this;
  }

  /** Whether anything is left, such as a field that an earlier release does not write. */
  public boolean hasMore() {
    return in.hasRemaining();
  }

  public boolean flag() {
    return int8() != 0;
  }

  public byte int8() {
    return need(1).get();
  }

  public int int32() {
    return need(Integer.BYTES).getInt();
  }

  public long int64() {
    return need(Long.BYTES).getLong();
  }

  public double real() {
    return need(Double.BYTES).getDouble();
  }

  public UUID uuid() {
    return new UUID(int64(), int64());
  }

  /** Never more than the input holds. */
  public byte[] bytes() {
    int length = int32();
    need(length);
    byte[] value = new byte[length];
    in.get(value);
    return value;
  }

  public String string() {
    return new String(bytes(), StandardCharsets.UTF_8);
  }

  /** A list of keys, each with its value, in their order. */
  public Map<String, String> settings() {
    Map<String, String> settings = new LinkedHashMap<>();
    list(from -> settings.put(from.string(), from.string()));
    return settings;
  }

  /** Never more items than the input has bytes. */
  public <T> List<T> list(Function<Decoder, T> item) {
    return list(in.remaining(), item);
  }

  /** Refuses more than {@code countMax} items. */
  public <T> List<T> list(int countMax, Function<Decoder, T> item) {
    int count = int32();
    if (count < 0 || count > countMax) {
      throw new HostException(
          Kind.CORRUPT, what + " has " + count + " items, and the limit is " + countMax);
    }
    List<T> items = new ArrayList<>();
    while (items.size() < count) {
      items.add(item.apply(this));
    }
    return items;
  }

  /** An error of a kind that a later release added reads as {@link Kind#FAILED}. */
  public <T> Result<T> result(Function<Decoder, T> value) {
    if (flag()) {
      return Result.of(value.apply(this));
    }
    String name = string();
    Kind kind =
        List.of(Kind.values()).stream()
            .filter(known -> known.name().equals(name))
            .findAny()
            .orElse(Kind.FAILED);
    return Result.failure(new HostException(kind, string()));
  }

  private ByteBuffer need(int bytes) {
    if (bytes < 0 || bytes > in.remaining()) {
      throw new HostException(Kind.CORRUPT, what + " is cut short");
    }
    return in;
  }
}
