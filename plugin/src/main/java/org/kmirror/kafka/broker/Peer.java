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
  // A node that falls silent holds up an operator's command for this long, and then no more.
  private static final long WAIT_NANOS = TimeUnit.SECONDS.toNanos(5);
  private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(1);

  private enum Standing {
    UNKNOWN,
    PLUG_IN,
    STOCK
  }

  private final NodeClient client;
  private final Node node;
  private final KeyHandover keys;

  private Standing standing;
  private int keysGiven;
  private CompletableFuture<Void> greeting;
  private boolean inFlight;
  private boolean silent;
  private long greetedAtNanos;

  /**
   * {@code keys} is null for a controller, which is given none.
   *
   * @param confirmed this run is known to have the plug-in, even if it dies before it answers
   */
  Peer(NodeClient client, Node node, KeyHandover keys, boolean confirmed) {
    this.standing = confirmed ? Standing.PLUG_IN : Standing.UNKNOWN;
    this.client = client;
    this.node = node;
    this.keys = keys;
  }

  int id() {
    return node.id();
  }

  synchronized boolean isStock() {
    return standing == Standing.STOCK;
  }

  /** What is wrong with it. A broker that has never answered may be leading partitions. */
  synchronized Optional<String> hazard() {
    if (standing == Standing.UNKNOWN && isBroker()) {
      return Optional.of(client.nameOf(node) + " is not confirmed to have the mirroring plug-in");
    }
    if (!isStock()) {
      return Optional.empty();
    }
    String harm = isBroker() ? "would accept writes to mirror topics" : "cannot store mirror state";
    return Optional.of(client.nameOf(node) + " runs without the mirroring plug-in, and " + harm);
  }

  /** Greets it, unless there is nothing to learn or to give. It never fails. */
  synchronized CompletableFuture<Void> greet() {
    if (greeting == null || !inFlight && !isSettled()) {
      int held = isBroker() ? keys.count() : 0;
      Optional<byte[]> wrapped = held > keysGiven ? keys.wrappedFor(id()) : Optional.empty();
      int keyCount = wrapped.isPresent() ? held : keysGiven;
      Call call = wrapped.isPresent() ? Call.KEYS : Call.HELLO;
      inFlight = true;
      greetedAtNanos = System.nanoTime();
      greeting =
          client
              .ask(node, call, wrapped.orElse(KeyRing.none()))
              .handle((reply, failure) -> note(failure == null, reply, keyCount))
              .completeOnTimeout(null, silent ? 0 : WAIT_NANOS, TimeUnit.NANOSECONDS);
    }
    return greeting;
  }

  /** A dead controller stays registered, so only {@link #greet} tries one a second time. */
  synchronized void greetIfDue() {
    if (greeting == null || isBroker() && System.nanoTime() - greetedAtNanos > RETRY_NANOS) {
      greet();
    }
  }

  /** A controller never is: it may serve before it registers, and stays registered when gone. */
  private boolean isSettled() {
    return isBroker() && (standing == Standing.STOCK || standing == Standing.PLUG_IN && !isOwed());
  }

  /** Whether it lacks a key that it could be given now. */
  private boolean isOwed() {
    return keysGiven < keys.count() && keys.canGiveTo(id());
  }

  private synchronized Void note(boolean answered, Optional<Result<byte[]>> reply, int keyCount) {
    inFlight = false;
    silent = !answered && System.nanoTime() - greetedAtNanos > WAIT_NANOS;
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
        String why = reply.get().error().getMessage();
        LOG.warn("{} refused a greeting: {}", client.nameOf(node), why);
      }
    }
    return null;
  }

  private boolean isBroker() {
    return keys != null;
  }
}
