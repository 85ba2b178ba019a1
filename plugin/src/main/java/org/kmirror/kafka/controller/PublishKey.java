package org.kmirror.kafka.controller;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.kafka.state.Slot;
import org.kmirror.kafka.state.StoredPublicKey;

/** Stores the public key of a broker's present registration. Nobody can replace it after that. */
public record PublishKey(int broker, long brokerEpoch, byte[] key) implements Operation {
  static final String NAME = "PublishKey";

  private static final int KEY_BYTES_MAX = 1024;

  @Override
  public byte[] encode() {
    return new Encoder().string(NAME).int32(broker).int64(brokerEpoch).bytes(key).toBytes();
  }

  @Override
  public List<ApiMessageAndVersion> plan(Quorum quorum) {
    if (key.length > KEY_BYTES_MAX) {
      throw new HostException(Kind.INVALID, "a public key may have " + KEY_BYTES_MAX + " bytes");
    }
    if (!quorum.members().isRegistered(broker, brokerEpoch)) {
      throw new HostException(
          Kind.CONFLICT, "broker " + broker + " is not registered in epoch " + brokerEpoch);
    }
    Slot slot = StoredPublicKey.slot(broker);
    Map<String, String> settings = quorum.settings(slot.resource());
    Optional<byte[]> stored = StoredPublicKey.read(broker, brokerEpoch, settings);
    if (stored.isEmpty()) {
      return slot.write(settings, new StoredPublicKey(brokerEpoch, key).encode());
    }
    if (!Arrays.equals(stored.get(), key)) {
      throw new HostException(Kind.CONFLICT, "broker " + broker + " has published another key");
    }
    return List.of();
  }
}
