package org.kmirror.kafka.rpc;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.apache.kafka.common.requests.AbstractResponse;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Result;
import org.kmirror.kafka.Futures;
import org.kmirror.kafka.Rights;

/**
 * What a broker's plug-in asks of another node's. Only a broker may ask.
 *
 * <p>A request is the format's version, the call's name and its body. A reply is a result.
 */
public enum Call {
  /** Shows that the node has the plug-in. From release 1.0.0 it also holds the caller's keys. */
  HELLO,
  /** The same to a broker, with the caller's keys wrapped for it. */
  KEYS,
  /** An admin request for a broker's engine. */
  ENGINE,
  /** Grants and holds of compaction, from a leader to the replicas on one broker. */
  CLEANUP,
  /** Writes for the active controller. */
  OPERATIONS,
  /** A part of {@link org.kmirror.engine.SyncTarget} that only that node can do. */
  SYNC;

  private static final int VERSION = 1;
  private static final int REQUEST_BYTES_MAX = 16 << 20;

  /** Takes a call's body, and gives that of its reply. */
  public interface Handler extends Function<byte[], CompletableFuture<byte[]>> {}

  /** Answers the content of {@link Carrier#INTERNAL}. The response holds any failure. */
  public static CompletableFuture<AbstractResponse> serve(
      byte[] request, Rights sender, Map<Call, Handler> handlers) {
    CompletableFuture<byte[]> body =
        CompletableFuture.completedFuture(request)
            .thenCompose(bytes -> dispatch(bytes, sender, handlers));
    return Futures.settled(body)
        .thenApply(result -> new Encoder().result(result, Encoder::bytes).toBytes())
        .thenApply(Carrier.INTERNAL::response);
  }

  private static CompletableFuture<byte[]> dispatch(
      byte[] request, Rights sender, Map<Call, Handler> handlers) {
    if (!sender.isBroker()) {
      throw new HostException(Kind.RETRIABLE, "a broker's call needs ClusterAction on the cluster");
    }
    if (request.length > REQUEST_BYTES_MAX) {
      throw new HostException(Kind.INVALID, "a call may have " + REQUEST_BYTES_MAX + " bytes");
    }
    Decoder in = new Decoder(request, "a broker's call").version(VERSION);
    String name = in.string();
    for (Map.Entry<Call, Handler> entry : handlers.entrySet()) {
      if (entry.getKey().name().equals(name)) {
        return entry.getValue().apply(in.bytes());
      }
    }
    throw new HostException(Kind.UNSUPPORTED, "this node does not serve that call");
  }

  byte[] request(byte[] body) {
    return new Encoder().int32(VERSION).string(name()).bytes(body).toBytes();
  }

  static Result<byte[]> reply(byte[] content) {
    return new Decoder(content, "a node's reply").result(Decoder::bytes);
  }
}
