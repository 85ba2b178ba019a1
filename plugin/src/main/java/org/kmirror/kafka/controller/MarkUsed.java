package org.kmirror.kafka.controller;

import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.Encoder;
import org.kmirror.kafka.state.Slot;
import org.kmirror.kafka.state.StoredOrigin;

/** Notes that these partitions of a topic are blank no more. Anyone may, at any time. */
public record MarkUsed(UUID topicId, BitSet partitions) implements Operation {
  static final String NAME = "MarkUsed";

  @Override
  public byte[] encode() {
    return new Encoder().string(NAME).uuid(topicId).bytes(partitions.toByteArray()).toBytes();
  }

  @Override
  public List<ApiMessageAndVersion> plan(Quorum quorum) {
    Slot slot = StoredOrigin.slot(topicId);
    Map<String, String> settings = quorum.settings(slot.resource());
    StoredOrigin origin = StoredOrigin.read(slot, settings).orElse(null);
    if (origin == null || !origin.blank().intersects(partitions)) {
      return List.of();
    }
    origin.blank().andNot(partitions);
    return slot.write(settings, origin.encode());
  }
}
