package org.kmirror.kafka.controller;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.kafka.common.metadata.ProducerIdsRecord;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.kafka.state.StoredProducerIds;

/**
 * Notes that mirrored batches may carry ids up to {@code highest}. With {@code move}, it also takes
 * the cluster's own ids past all that are noted.
 *
 * <p>Only a stop moves them. Two clusters that mirror each other would otherwise overtake one
 * another with each new producer, until the ids ran out.
 */
public record AvoidProducerIds(long highest, boolean move) implements Operation {
  static final String NAME = "AvoidProducerIds";

  // So that the source's next producers need no further write.
  private static final long HEADROOM = 1L << 32;
  // Each cluster lands somewhere else, so a failback brings no id that a producer here has.
  private static final long SPREAD = 1L << 44;
  private static final int NO_BROKER = -1;

  /**
   * The first move, unless it has been made. It comes with the first mirror, so that even producers
   * that begin before a stop are clear of a source's ids, which Kafka counts from 0.
   */
  static List<ApiMessageAndVersion> planFirst(Quorum quorum) {
    Map<String, String> settings = quorum.settings(StoredProducerIds.SLOT.resource());
    return StoredProducerIds.SLOT.read(settings).isPresent()
        ? List.of()
        : new AvoidProducerIds(0, true).plan(quorum);
  }

  @Override
  public byte[] encode() {
    return new Encoder().string(NAME).int64(highest).flag(move).toBytes();
  }

  @Override
  public List<ApiMessageAndVersion> plan(Quorum quorum) {
    if (highest > StoredProducerIds.ID_MAX) {
      throw new HostException(
          Kind.INVALID, "producer id " + highest + " is above " + StoredProducerIds.ID_MAX);
    }
    Map<String, String> settings = quorum.settings(StoredProducerIds.SLOT.resource());
    StoredProducerIds present = StoredProducerIds.read(settings);
    long ceiling = highest < present.ceiling() ? present.ceiling() : highest + HEADROOM;
    long floor = present.floor();
    List<ApiMessageAndVersion> records = new ArrayList<>();
    if (move && floor < ceiling) {
      // Kafka cannot replay a record that does not raise the next id.
      long step = ThreadLocalRandom.current().nextLong(1, SPREAD);
      floor = Math.addExact(Math.max(ceiling, quorum.nextProducerId()), step);
      ProducerIdsRecord record =
          new ProducerIdsRecord()
              .setBrokerId(NO_BROKER)
              .setBrokerEpoch(NO_BROKER)
              .setNextProducerId(floor);
      records.add(new ApiMessageAndVersion(record, (short) 0));
    }
    StoredProducerIds next = new StoredProducerIds(ceiling, floor);
    if (!next.equals(present)) {
      records.addAll(StoredProducerIds.SLOT.write(settings, next.encode()));
    }
    return records;
  }
}
