package org.kmirror.kafka.controller;

import java.util.concurrent.TimeUnit;
import org.kmirror.engine.HostException;

/**
 * Lets the broker that has begun a part of the catalog finish it. Two that each began again after
 * the other had overwritten their portions might never get through. For the controller's thread.
 */
final class Staging {
  // A broker that sends no portion for so long is taken to be gone.
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

  // Of the part that lacks portions, or 0.
  private long version;
  private long lastPortionNanos;

  /** Throws if the portion would begin a part while another of that version is on its way. */
  void admit(long partVersion, boolean first, boolean last) {
    long now = System.nanoTime();
    if (first && partVersion == version && now - lastPortionNanos < PATIENCE_NANOS) {
      throw new HostException(
          HostException.Kind.RETRIABLE, "another change of the mirrors is being stored");
    }
    version = last ? 0 : partVersion;
    lastPortionNanos = now;
  }
}
