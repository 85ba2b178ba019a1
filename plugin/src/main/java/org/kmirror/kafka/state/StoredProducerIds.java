package org.kmirror.kafka.state;

import java.util.Map;
import org.apache.kafka.image.MetadataImage;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;

/**
 * How the cluster's own producer ids stand to those that it has mirrored.
 *
 * @param ceiling every mirrored id up to {@link #ID_MAX} is below it. It rises before the append.
 * @param floor no broker gives out a lower id. A stop raises it to the ceiling or beyond.
 */
public record StoredProducerIds(long ceiling, long floor) {
  public static final Slot SLOT = new Slot(Slot.shelf(65), "kmirror.producer.ids");

  /** A higher mirrored id is out of this cluster's reach. To pass it could leave no ids to give. */
  public static final long ID_MAX = 1L << 62;

  /** Before the first mirror, or while the controller has a release that keeps no such record. */
  public static final StoredProducerIds NONE = new StoredProducerIds(0, 0);

  private static final int FORMAT = 1;

  /** As of the image. */
  public static StoredProducerIds of(MetadataImage image) {
    return read(SLOT.settingsIn(image));
  }

  /** The record among the settings of {@link #SLOT}'s resource. */
  public static StoredProducerIds read(Map<String, String> settings) {
    return SLOT.read(settings)
        .map(bytes -> new Decoder(bytes, "the stored range of producer ids").version(FORMAT))
        .map(in -> new StoredProducerIds(in.int64(), in.int64()))
        .orElse(NONE);
  }

  /** Its stored form. */
  public byte[] encode() {
    return new Encoder().int32(FORMAT).int64(ceiling).int64(floor).toBytes();
  }
}
