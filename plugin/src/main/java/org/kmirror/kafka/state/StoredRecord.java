package org.kmirror.kafka.state;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.config.ConfigResource;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.MetadataLog.RecordKey;
import org.kmirror.engine.MetadataLog.RecordVersion;
import org.kmirror.engine.MetadataLog.RecordWrite;

/** How the metadata log holds a partition's record: the write that last replaced it. */
public final class StoredRecord {
  public static final int BYTES_MAX = 1 << 20;

  /** The resources that hold records. Their number is part of the format. */
  public static final List<ConfigResource> SHELVES =
      IntStream.rangeClosed(1, 64).mapToObj(Slot::shelf).toList();

  private static final int FORMAT = 1;

  private StoredRecord() {}

  /** Where the record is kept. */
  public static Slot slot(RecordKey key) {
    long spread = key.topicId().getLeastSignificantBits() + key.partition();
    return new Slot(
        SHELVES.get(Math.floorMod(spread, SHELVES.size())),
        "kmirror.record/" + key.mirror() + "/" + key.topicId() + "/" + key.partition());
  }

  /** The record among the settings of its slot's resource. */
  public static Optional<RecordWrite> read(Slot slot, Map<String, String> settings) {
    return slot.read(settings).map(StoredRecord::decode);
  }

  /** The records of the wanted topics among the settings of a shelf. */
  public static Stream<RecordWrite> readAll(
      ConfigResource shelf, Map<String, String> settings, Predicate<UUID> wanted) {
    return settings.keySet().stream()
        .flatMap(setting -> Slot.keyOf(setting).stream())
        .filter(key -> wanted.test(UUID.fromString(key.split("/")[2])))
        .flatMap(key -> read(new Slot(shelf, key), settings).stream());
  }

  /** Throws if the bytes are damaged, or of another format. */
  public static RecordWrite decode(byte[] bytes) {
    Decoder in = new Decoder(bytes, "the stored record of a mirror partition").version(FORMAT);
    return new RecordWrite(
        new RecordKey(in.string(), in.uuid(), in.int32()),
        new RecordVersion(in.int32(), in.int32()),
        in.bytes());
  }

  /** Its stored form. */
  public static byte[] encode(RecordWrite write) {
    return new Encoder()
        .int32(FORMAT)
        .string(write.key().mirror())
        .uuid(write.key().topicId())
        .int32(write.key().partition())
        .int32(write.version().leaderEpoch())
        .int32(write.version().stateEpoch())
        .bytes(write.value())
        .toBytes();
  }
}
