package org.kmirror.kafka.state;

import java.util.BitSet;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;

/**
 * What is known of the partitions that a mirror made for a topic. It outlives the topic, whose id
 * may come again.
 *
 * @param from the partitions from this number on were made once only since the record began
 * @param blank those of them in which no leader has been allowed to store a batch
 */
public record StoredOrigin(int from, BitSet blank) {
  private static final int FORMAT = 1;
  // Part of the format.
  private static final int FIRST_SHELF = 66;
  private static final int SHELVES = 64;

  /** Where the topic's is kept. */
  public static Slot slot(UUID topicId) {
    int shelf = FIRST_SHELF + Math.floorMod(topicId.getLeastSignificantBits(), SHELVES);
    return new Slot(Slot.shelf(shelf), "kmirror.origin/" + topicId);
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
