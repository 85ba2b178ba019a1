package org.kmirror.kafka.tier;

import java.util.function.BooleanSupplier;
import org.apache.kafka.server.util.Scheduler;

/** Runs a step when woken, and again for a few seconds while it gives true. It must not throw. */
final class Poller {
  private static final long PAUSE_MS = 50;
  private static final int REPEATS = 100;

  private final Scheduler scheduler;
  private final BooleanSupplier step;
  private boolean scheduled;
  private boolean woken;
  private int repeatsLeft;

  Poller(Scheduler scheduler, BooleanSupplier step) {
    this.scheduler = scheduler;
    this.step = step;
  }

  synchronized void wake() {
    woken = true;
    repeatsLeft = REPEATS;
    if (!scheduled) {
      schedule(0);
    }
  }

  private void schedule(long delayMs) {
    scheduled = true;
    scheduler.scheduleOnce("kmirror-tier", this::poll, delayMs);
  }

  private void poll() {
    synchronized (this) {
      woken = false;
    }
    boolean again = step.getAsBoolean();
    synchronized (this) {
      scheduled = false;
      if (woken || again && repeatsLeft-- > 0) {
        schedule(PAUSE_MS);
      }
    }
  }
}
