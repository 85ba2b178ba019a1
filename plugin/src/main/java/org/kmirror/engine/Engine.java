package org.kmirror.engine;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * The mirroring engine of one broker, on a thread of its own.
 *
 * <p>Every method is safe from any thread, and only {@link #close} blocks. After that, news is
 * dropped and futures fail as retriable. Futures complete on the engine's thread, so what is
 * chained to them must not block.
 */
public final class Engine implements AutoCloseable {
  private Engine() {}

  static UnsupportedOperationException notBuilt() {
    return new UnsupportedOperationException("the native library is not built yet");
  }

  /**
   * Starts an engine. The native library is the file that the system property {@code
   * kmirror.library} names, or else the resource {@code /org/kmirror/engine/libkmirror_jni.so}.
   *
   * @throws HostException naming a setting that is bad
   */
  public static Engine start(Host host) {
    throw notBuilt();
  }

  /**
   * The stored catalog, at the start and whenever it has changed. Versions may be skipped. A change
   * that was stored before a leadership began must come before that leadership.
   */
  public void onCatalog(Catalog catalog) {
    throw notBuilt();
  }

  /** This broker leads a partition, or leads it in a higher epoch. Report ordinary ones too. */
  public void onLeadership(Leadership leadership) {
    throw notBuilt();
  }

  /** This broker no longer leads the partition. */
  public void onLeadershipLost(PartitionId partition) {
    throw notBuilt();
  }

  /** A led partition's high watermark has moved. */
  public void onCommitted(PartitionId partition, long committedEnd) {
    throw notBuilt();
  }

  /** Whether this engine syncs the mirror's topics, configs and ACLs. One in the cluster should. */
  public void onSyncRole(String mirror, boolean syncing) {
    throw notBuilt();
  }

  /** This engine's share of the mirror's rate limit: above 0 and at most 1, the default. */
  public void onRateShare(String mirror, double share) {
    throw notBuilt();
  }

  /**
   * Answers an admin request. Both are the content of DescribeCluster's tagged field 1279. The
   * answer holds any error of the request; the future fails only once the engine is closed.
   */
  public CompletableFuture<byte[]> handleAdmin(byte[] request, Authorizer sender) {
    throw notBuilt();
  }

  /** The present value of every metric. */
  public CompletableFuture<List<Metric>> metrics() {
    throw notBuilt();
  }

  /** Shuts down at once, and calls the host no more. Not for the engine's own thread. */
  @Override
  public void close() {
    throw notBuilt();
  }
}
