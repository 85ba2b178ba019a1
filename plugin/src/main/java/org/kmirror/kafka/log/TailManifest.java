package org.kmirror.kafka.log;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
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
    List<Piece> pieces) {
  private static final int VERSION = 1;
  private static final long BYTES_MAX = 64 << 20;

  /** The first {@code bytes} of the file that was taken from the segment with that base offset. */
  record Piece(long baseOffset, long bytes) {}

  static TailManifest read(Path file) throws IOException {
    if (Files.size(file) > BYTES_MAX) {
      throw new HostException(Kind.CORRUPT, file + " is larger than " + BYTES_MAX + " bytes");
    }
    Map<String, String> fields = new HashMap<>();
    for (String line : Files.readAllLines(file, StandardCharsets.ISO_8859_1)) {
      String[] parts = line.split(":", 2);
      fields.put(parts[0], parts.length == 2 ? parts[1].strip() : "");
    }
    try {
      long version = number(fields, "version");
      if (version != VERSION) {
        throw new HostException(
            Kind.FAILED,
            file + " has format version " + version + "; this kmirror reads up to " + VERSION);
      }
      return parse(fields);
    } catch (IllegalArgumentException | KafkaException e) {
      throw new HostException(Kind.CORRUPT, file + " is damaged: " + e.getMessage());
    }
  }

  String text() {
    String segments =
        pieces.stream()
            .map(piece -> piece.baseOffset + "=" + piece.bytes)
            .collect(Collectors.joining(" "));
    return String.join(
        "\n",
        "version: " + VERSION,
        "topic: " + partition.topic(),
        "partition: " + partition.partition(),
        "topic_id: " + topicId,
        "begin: " + begin,
        "cut: " + cut,
        "end: " + end,
        "time_ms: " + timeMs,
        "segments: " + segments,
        "");
  }

  long bytes() {
    return pieces.stream().mapToLong(Piece::bytes).sum();
  }

  private static TailManifest parse(Map<String, String> fields) {
    String topic = field(fields, "topic");
    Topic.validate(topic);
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
        new PartitionId(topic, Integer.parseInt(field(fields, "partition"))),
        Uuid.fromString(field(fields, "topic_id")),
        number(fields, "begin"),
        number(fields, "cut"),
        number(fields, "end"),
        number(fields, "time_ms"),
        pieces);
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
