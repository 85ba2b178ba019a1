package org.kmirror.kafka.controller;

import java.util.List;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.Result;

/**
 * The controller's answer to a list of operations.
 *
 * @param offset a broker that has read the metadata log to here sees what they did, and what made
 *     any of them fail
 */
public record Outcomes(long offset, List<Result<Void>> results) {
  /** Reads the body of the reply. */
  public static Outcomes decode(byte[] reply) {
    Decoder in = new Decoder(reply, "the controller's reply");
    return new Outcomes(
        in.int64(), in.list(Operation.PER_CALL_MAX, item -> item.<Void>result(none -> null)));
  }

  byte[] encode() {
    return new Encoder()
        .int64(offset)
        .list(results, (out, result) -> out.result(result, (unused, none) -> {}))
        .toBytes();
  }
}
