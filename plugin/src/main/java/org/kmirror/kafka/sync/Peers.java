package org.kmirror.kafka.sync;

import java.util.concurrent.CompletableFuture;

/** Reaches the plug-in on other nodes, as this broker. A future fails if there is no answer. */
public interface Peers {
  /** Gives the answer of {@link KafkaSyncTarget#serve} on that broker, which may be this one. */
  CompletableFuture<byte[]> callBroker(int id, byte[] request);

  /** Gives the answer of {@link ControllerSync#serve} on the active controller. */
  CompletableFuture<byte[]> callController(byte[] request);
}
