package org.kmirror.kafka.controller;

import java.util.BitSet;
import java.util.List;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.HostException;

/** One atomic write that a broker asks of the active controller. */
public interface Operation {
  /** The most that one call may carry. */
  int PER_CALL_MAX = 1000;

  /** Its name, then its fields. */
  byte[] encode();

  /**
   * Checks it against the controller's state, on the controller's thread, and gives its records.
   *
   * <p>A record that Kafka cannot replay stops every controller for good, so this trusts nothing.
   *
   * @throws HostException to refuse it
   */
  List<ApiMessageAndVersion> plan(Quorum quorum);

  /** Reads what {@link #encode} wrote. */
  static Operation decode(byte[] bytes) {
    Decoder in = new Decoder(bytes, "an operation");
    return switch (in.string()) {
      case SwapCatalog.NAME -> new SwapCatalog(in.bytes());
      case WriteCatalogPart.NAME -> WriteCatalogPart.decode(in);
      case WriteRecord.NAME -> new WriteRecord(in.bytes(), in.flag());
      case PublishKey.NAME -> new PublishKey(in.int32(), in.int64(), in.bytes());
      case RaiseEpoch.NAME -> new RaiseEpoch(in.uuid(), in.int32(), in.int32(), in.int32());
      case EnsureTopic.NAME -> EnsureTopic.decode(in);
      case AvoidProducerIds.NAME -> new AvoidProducerIds(in.int64(), in.flag());
      case MarkUsed.NAME -> new MarkUsed(in.uuid(), BitSet.valueOf(in.bytes()));
      default -> throw new HostException(HostException.Kind.UNSUPPORTED, "an unknown operation");
    };
  }
}
