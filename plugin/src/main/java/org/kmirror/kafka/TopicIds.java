package org.kmirror.kafka;

import java.util.UUID;
import org.apache.kafka.common.Uuid;

/** Converts between Kafka's type for a topic id and the engine's. */
public final class TopicIds {
  private TopicIds() {}

  public static Uuid toKafka(UUID id) {
    return new Uuid(id.getMostSignificantBits(), id.getLeastSignificantBits());
  }

  public static UUID toEngine(Uuid id) {
    return new UUID(id.getMostSignificantBits(), id.getLeastSignificantBits());
  }
}
