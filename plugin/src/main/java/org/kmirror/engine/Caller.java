package org.kmirror.engine;

import java.util.concurrent.CompletableFuture;

/** Waits for the engine's answer to one request. Native code calls its methods by name. */
final class Caller {
  final CompletableFuture<byte[]> answer = new CompletableFuture<>();
  private final Authorizer rights;

  Caller(Authorizer rights) {
    this.rights = rights;
  }

  boolean allows(byte[] message) {
    Decoder in = new Decoder(message);
    return rights.allows(in.int8(), in.int8(), in.string());
  }

  void answer(byte[] bytes) {
    answer.complete(bytes);
  }

  void abandon(byte[] nothing) {
    answer.completeExceptionally(
        new HostException(HostException.Kind.OUTCOME_UNKNOWN, "the mirroring engine is closed"));
  }
}
