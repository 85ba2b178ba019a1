package org.kmirror.engine;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.LongConsumer;

/**
 * The mirroring engine of one broker, on a thread of its own.
 *
 * <p>Every method is safe from any thread, and only {@link #close} blocks. After that, news is
 * dropped and futures fail. Futures complete on the engine's thread, so what is chained to them
 * must not block. A bad argument throws a {@link HostException}.
 */
public final class Engine implements AutoCloseable {
  // Held for reading while the handle is in use, which is never for long.
  private final ReadWriteLock lock = new ReentrantReadWriteLock();
  // 0 once it is closed.
  private long handle;

  private Engine(long handle) {
    this.handle = handle;
  }

  /** The plug-in's release. It needs no native code. */
  public static String version() {
    return Engine.class.getPackage().getImplementationVersion();
  }

  /**
   * Starts an engine. The native library is the file that the system property {@code
   * kmirror.library} names, or else the jar's own for this processor and libc.
   *
   * @throws HostException naming a setting that is bad
   */
  public static Engine start(Host host) {
    Encoder out = new Encoder().flag(host.cluster() != null).flag(host.syncTarget() != null);
    out.string(host.clusterId()).int32(host.brokerId()).flag(host.tiersLogs());
    Native.load();
    return new Engine(
        Native.engineCreate(new HostCalls(host), out.settings(host.settings()).toBytes()));
  }

  /**
   * The stored catalog, at the start and whenever it has changed. Versions may be skipped. A change
   * that was stored before a leadership began must come before that leadership.
   */
  public void onCatalog(Catalog catalog) {
    catalog.withHandle(stored -> ifOpen(it -> Native.onCatalog(it, stored)));
  }

  /** This broker leads a partition, or leads it in a higher epoch. Report ordinary ones too. */
  public void onLeadership(Leadership leadership) {
    ifOpen(it -> Native.onLeadership(it, Values.put(new Encoder(), leadership).toBytes()));
  }

  /** This broker no longer leads the partition. */
  public void onLeadershipLost(PartitionId partition) {
    ifOpen(it -> Native.onLeadershipLost(it, Values.put(new Encoder(), partition).toBytes()));
  }

  /** A led partition's high watermark has moved. */
  public void onCommitted(PartitionId partition, long committedEnd) {
    byte[] message = Values.put(new Encoder(), partition).int64(committedEnd).toBytes();
    ifOpen(it -> Native.onCommitted(it, message));
  }

  /** Whether this engine syncs the mirror's topics, configs and ACLs. One in the cluster should. */
  public void onSyncRole(String mirror, boolean syncing) {
    ifOpen(it -> Native.onSyncRole(it, new Encoder().string(mirror).flag(syncing).toBytes()));
  }

  /** This engine's share of the mirror's rate limit: above 0 and at most 1, the default. */
  public void onRateShare(String mirror, double share) {
    ifOpen(it -> Native.onRateShare(it, new Encoder().string(mirror).real(share).toBytes()));
  }

  /**
   * Answers an admin request. Both are the content of DescribeCluster's tagged field 1279. The
   * answer holds any error of the request; the future fails only for bytes that are no request, or
   * once the engine is closed.
   */
  public CompletableFuture<byte[]> handleAdmin(byte[] request, Authorizer sender) {
    Caller caller = new Caller(Objects.requireNonNull(sender));
    return ask(caller, it -> Native.handleAdmin(it, Objects.requireNonNull(request), caller));
  }

  /** The present value of every metric. */
  public CompletableFuture<List<Metric>> metrics() {
    Caller caller = new Caller(null);
    return ask(caller, it -> Native.collectMetrics(it, caller))
        .thenApply(message -> new Decoder(message).list(Engine::metric));
  }

  /** Shuts down at once, and calls the host no more. Not for the engine's own thread. */
  @Override
  public void close() {
    if (Native.onEngineThread()) {
      throw new IllegalStateException("an engine's thread cannot close an engine");
    }
    synchronized (this) {
      long closing;
      lock.writeLock().lock();
      try {
        closing = handle;
        handle = 0;
      } finally {
        lock.writeLock().unlock();
      }
      // Outside the lock: this waits for a call to the host, which may be about to use the engine.
      if (closing != 0) {
        Native.engineDestroy(closing);
      }
    }
  }

  private boolean ifOpen(LongConsumer use) {
    lock.readLock().lock();
    try {
      if (handle != 0) {
        use.accept(handle);
      }
      return handle != 0;
    } finally {
      lock.readLock().unlock();
    }
  }

  private CompletableFuture<byte[]> ask(Caller caller, LongConsumer send) {
    try {
      if (!ifOpen(send)) {
        caller.abandon(null);
      }
    } catch (HostException e) {
      caller.answer.completeExceptionally(e);
    }
    return caller.answer;
  }

  private static Metric metric(Decoder in) {
    return new Metric(in.flag(), in.settings(), in.real(), in.string());
  }
}
