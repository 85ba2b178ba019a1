package org.kmirror.kafka.state;

import java.util.Map;
import java.util.Optional;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;

/**
 * The public key of a broker's {@link KeyWrap}, as the metadata log holds it.
 *
 * @param brokerEpoch that of the registration which it goes with. A later run has another.
 */
public record StoredPublicKey(long brokerEpoch, byte[] key) {
  private static final int FORMAT = 1;

  /** Each broker has one, which each of its runs overwrites. */
  public static Slot slot(int broker) {
    return new Slot(Slot.shelf(200), "kmirror.public.key/" + broker);
  }

  /** The key of that registration, among the settings of its slot's resource. */
  public static Optional<byte[]> read(int broker, long brokerEpoch, Map<String, String> settings) {
    // Another format counts as no key, so that a broker can replace it after a downgrade.
    return slot(broker)
        .read(settings)
        .map(bytes -> new Decoder(bytes, "the public key of broker " + broker))
        .filter(in -> in.int32() == FORMAT && in.int64() == brokerEpoch)
        .map(Decoder::bytes);
  }

  /** Its stored form. */
  public byte[] encode() {
    return new Encoder().int32(FORMAT).int64(brokerEpoch).bytes(key).toBytes();
  }
}
