package org.kmirror.kafka.tails;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.internals.Topic;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.PartitionId;

/** The text file that describes a preserved tail. {@code docs/stored-formats.md} has the format. */
record TailManifest(
    PartitionId partition,
    Uuid topicId,
    long begin,
    long cut,
    long end,
    long timeMs,
    List<Piece> pieces,
    List<Long> kept) {
  private static final int VERSION = 1;
  private static final int BYTES_MAX = 64 << 20;
  private static final String CHECKSUM = "crc32c: ";

  /** How every manifest begins, also one that is not finished. */
  static final String HEAD = "version: " + VERSION + "\n";

  /** The first {@code bytes} of the file that was taken from the segment with that base offset. */
  record Piece(long baseOffset, long bytes) {}

  /** Throws {@link Kind#UNSUPPORTED} for a newer format, and {@link Kind#CORRUPT} for damage. */
  static TailManifest read(Path file) throws IOException {
    refuseNewer(file);
    String text = textOf(file);
    try {
      if (!text.equals(withChecksum(text.substring(0, Math.max(0, text.lastIndexOf(CHECKSUM)))))) {
        throw new IllegalArgumentException("its checksum is wrong");
      }
      return parse(fieldsOf(text));
    } catch (IllegalArgumentException | KafkaException e) {
      throw new HostException(Kind.CORRUPT, file + " is damaged: " + e.getMessage());
    }
  }

  /** Throws if a later release wrote the file, whatever else it holds. */
  static void refuseNewer(Path file) throws IOException {
    String version = fieldsOf(textOf(file)).getOrDefault("version", "");
    if (version.matches("[0-9]{1,18}") && Long.parseLong(version) > VERSION) {
      throw new HostException(
          Kind.UNSUPPORTED,
          file + " has format version " + version + "; this kmirror reads up to " + VERSION);
    }
  }

  /** The partition that the file names, even if it cannot be read as a whole; or a stand-in. */
  static PartitionId partitionIn(Path file) throws IOException {
    try {
      return partition(fieldsOf(textOf(file)));
    } catch (IllegalArgumentException | KafkaException e) {
      return new PartitionId("__unknown", 0);
    }
  }

  String text() {
    String segments =
        pieces.stream()
            .map(piece -> piece.baseOffset + "=" + piece.bytes)
            .collect(Collectors.joining(" "));
    String fields =
        String.join(
            "\n",
            "topic: " + partition.topic(),
            "partition: " + partition.partition(),
            "topic_id: " + topicId,
            "begin: " + begin,
            "cut: " + cut,
            "end: " + end,
            "time_ms: " + timeMs,
            "segments: " + segments);
    if (!kept.isEmpty()) {
      fields += "\nkept: " + kept.stream().map(String::valueOf).collect(Collectors.joining(" "));
    }
    return withChecksum(HEAD + fields + "\n");
  }

  long bytes() {
    return pieces.stream().mapToLong(Piece::bytes).sum();
  }

  // What is beyond the limit is left out, which fails the checksum.
  private static String textOf(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return new String(in.readNBytes(BYTES_MAX), StandardCharsets.ISO_8859_1);
    }
  }

  private static String withChecksum(String lines) {
    CRC32C checksum = new CRC32C();
    checksum.update(lines.getBytes(StandardCharsets.ISO_8859_1));
    return lines + CHECKSUM + HexFormat.of().toHexDigits((int) checksum.getValue()) + "\n";
  }

  private static Map<String, String> fieldsOf(String text) {
    Map<String, String> fields = new HashMap<>();
    for (String line : text.split("\n")) {
      String[] parts = line.split(":", 2);
      fields.put(parts[0], parts.length == 2 ? parts[1].strip() : "");
    }
    return fields;
  }

  private static PartitionId partition(Map<String, String> fields) {
    String topic = field(fields, "topic");
    Topic.validate(topic);
    long index = number(fields, "partition");
    if (index > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(index + " is no partition");
    }
    return new PartitionId(topic, (int) index);
  }

  private static TailManifest parse(Map<String, String> fields) {
    List<Piece> pieces = new ArrayList<>();
    for (String segment : field(fields, "segments").split(" ")) {
      String[] parts = segment.split("=", -1);
      if (parts.length == 2) {
        pieces.add(new Piece(number(parts[0]), number(parts[1])));
      } else if (!segment.isEmpty()) {
        throw new IllegalArgumentException("a segment is not OFFSET=BYTES");
      }
    }
    return new TailManifest(
        partition(fields),
        Uuid.fromString(field(fields, "topic_id")),
        number(fields, "begin"),
        number(fields, "cut"),
        number(fields, "end"),
        number(fields, "time_ms"),
        pieces,
        Stream.of(fields.getOrDefault("kept", "").split(" "))
            .filter(id -> !id.isEmpty())
            .map(Long::valueOf)
            .toList());
  }

  private static String field(Map<String, String> fields, String name) {
    if (!fields.containsKey(name)) {
      throw new IllegalArgumentException("it has no " + name);
    }
    return fields.get(name);
  }

  private static long number(Map<String, String> fields, String name) {
    return number(field(fields, name));
  }

  private static long number(String text) {
    long number = Long.parseLong(text);
    if (number < 0) {
      throw new IllegalArgumentException(number + " is negative");
    }
    return number;
  }
}
