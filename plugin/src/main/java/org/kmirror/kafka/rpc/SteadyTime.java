package org.kmirror.kafka.rpc;

import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.kafka.common.utils.Time;

/**
 * A clock that nobody can set. Kafka's client times its requests and its pauses between connections
 * in {@link #milliseconds}, so a step back of the wall clock would keep it from a node for as long.
 */
final class SteadyTime implements Time {
  static final Time CLOCK = new SteadyTime();

  // Kafka takes 0 for "long ago".
  private final long originMs = Time.SYSTEM.milliseconds() - hiResClockMs();

  private SteadyTime() {}

  @Override
  public long milliseconds() {
    return originMs + TimeUnit.NANOSECONDS.toMillis(nanoseconds());
  }

  @Override
  public long nanoseconds() {
    return System.nanoTime();
  }

  @Override
  public void sleep(long ms) {
    Time.SYSTEM.sleep(ms);
  }

  /** Kafka declares this before 4.4, for its producer. */
  public void waitObject(Object monitor, Supplier<Boolean> condition, long deadlineMs) {
    throw new UnsupportedOperationException("a network client waits on no monitor");
  }
}
