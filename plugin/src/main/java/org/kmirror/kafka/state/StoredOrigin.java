package org.kmirror.kafka.state;

import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.image.MetadataImage;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;

/**
 * What is known of the partitions that a mirror made for a topic. The topic's id may come again, so
 * this outlives the topic for as long as a broker may hold one of its logs.
 *
 * @param from the partitions from this number on were made once only since the record began
 * @param blank those of them in which no leader has been allowed to store a batch
 */
public record StoredOrigin(int from, BitSet blank) {
  /** The resources that hold them. Their numbers are part of the format. */
  public static final List<ConfigResource> SHELVES =
      IntStream.rangeClosed(66, 129).mapToObj(Slot::shelf).toList();

  private static final int FORMAT = 1;
  private static final String KEY_PREFIX = "kmirror.origin/";

  /** Where the topic's is kept. */
  public static Slot slot(UUID topicId) {
    int shelf = Math.floorMod(topicId.getLeastSignificantBits(), SHELVES.size());
    return new Slot(SHELVES.get(shelf), KEY_PREFIX + topicId);
  }

  /** The topics that have one. */
  public static Stream<UUID> topicsIn(MetadataImage image) {
    return SHELVES.stream()
        .map(shelf -> Slot.settingsIn(image, shelf))
        .flatMap(settings -> settings.keySet().stream())
        .flatMap(setting -> Slot.keyOf(setting).stream())
        .map(key -> UUID.fromString(key.substring(KEY_PREFIX.length())));
  }

  /** The record among the settings of its slot's resource. */
  public static Optional<StoredOrigin> read(Slot slot, Map<String, String> settings) {
    return slot.read(settings)
        .map(bytes -> new Decoder(bytes, "the stored origin of a mirror topic").version(FORMAT))
        .map(in -> new StoredOrigin(in.int32(), BitSet.valueOf(in.bytes())));
  }

  /** Its stored form. */
  public byte[] encode() {
    return new Encoder().int32(FORMAT).int32(from).bytes(blank.toByteArray()).toBytes();
  }
}
