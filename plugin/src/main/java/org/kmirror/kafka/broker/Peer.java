package org.kmirror.kafka.broker;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.Node;
import org.kmirror.engine.Result;
import org.kmirror.kafka.rpc.Call;
import org.kmirror.kafka.rpc.NodeClient;
import org.kmirror.kafka.state.KeyRing;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One run of another node's process: whether it has the plug-in, and which keys. Thread-safe. */
final class Peer {
  private static final Logger LOG = LoggerFactory.getLogger(Peer.class);
  // A silent node holds up an operator's command for no longer than this.
  private static final long WAIT_SECONDS = 5;
  private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(1);

  private enum Standing {
    UNKNOWN,
    PLUG_IN,
    STOCK
  }

  private final NodeClient client;
  private final Node node;
  private final KeyRing keys;

  private Standing standing = Standing.UNKNOWN;
  private int keysGiven;
  private CompletableFuture<Void> greeting;
  private boolean inFlight;
  private long greetedAtNanos;

  /** {@code keys} is null for a controller, which is given none. */
  Peer(NodeClient client, Node node, KeyRing keys) {
    this.client = client;
    this.node = node;
    this.keys = keys;
  }

  int id() {
    return node.id();
  }

  /** What is wrong with it, if it is known to lack the plug-in. */
  synchronized Optional<String> hazard() {
    if (standing != Standing.STOCK) {
      return Optional.empty();
    }
    return Optional.of(
        isBroker()
            ? "broker " + id() + " runs without the mirroring plug-in, and would accept writes"
            : "controller " + id() + " runs without the mirroring plug-in, and cannot store state");
  }

  /** Greets it, unless there is nothing to learn or to give. It never fails. */
  synchronized CompletableFuture<Void> greet() {
    if (!inFlight && !isSettled()) {
      int keyCount = isBroker() ? keys.size() : 0;
      inFlight = true;
      greetedAtNanos = System.nanoTime();
      greeting =
          client
              .ask(node, Call.HELLO, isBroker() ? keys.export() : new byte[0])
              .handle((reply, failure) -> note(failure == null, reply, keyCount))
              .completeOnTimeout(null, WAIT_SECONDS, TimeUnit.SECONDS);
    }
    return greeting;
  }

  /** A dead controller stays registered, so only {@link #greet} tries one a second time. */
  synchronized void greetIfDue() {
    if (greeting == null || isBroker() && System.nanoTime() - greetedAtNanos > RETRY_NANOS) {
      greet();
    }
  }

  private boolean isSettled() {
    return switch (standing) {
      case UNKNOWN -> false;
      case PLUG_IN -> !isBroker() || keysGiven == keys.size();
      // Kafka fences a broker that has gone, but says nothing of a controller.
      case STOCK -> isBroker();
    };
  }

  private synchronized Void note(boolean answered, Optional<Result<byte[]>> reply, int keyCount) {
    inFlight = false;
    if (!answered) {
      standing = standing == Standing.STOCK ? Standing.UNKNOWN : standing;
    } else if (reply.isEmpty()) {
      standing = Standing.STOCK;
      LOG.warn(hazard().orElseThrow());
    } else {
      standing = Standing.PLUG_IN;
      if (reply.get().error() == null) {
        keysGiven = keyCount;
      } else {
        LOG.warn("Node {} refused a greeting: {}", id(), reply.get().error().getMessage());
      }
    }
    return null;
  }

  private boolean isBroker() {
    return keys != null;
  }
}
