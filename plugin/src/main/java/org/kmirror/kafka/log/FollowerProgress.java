package org.kmirror.kafka.log;

import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.kmirror.engine.HostException;

/**
 * How far each follower has shown its log to agree with the leader's. Each election, cut and
 * restart begins a new one. Kafka's own record of a follower outlives those, so it cannot tell a
 * replica that holds the new log from one that still holds the old.
 */
final class FollowerProgress {
  private final Map<Integer, Long> ends = new ConcurrentHashMap<>();
  private final Set<Wait> waits = ConcurrentHashMap.newKeySet();

  private record Wait(
      long end, Supplier<Collection<Integer>> followers, CompletableFuture<List<Integer>> result) {}

  /** A follower has fetched from {@code offset} without diverging. */
  void fetched(int follower, long offset) {
    Long before = ends.get(follower);
    if (before == null || before != offset) {
      ends.put(follower, offset);
      recheck();
    }
  }

  /**
   * Gives the followers that have not reached {@code end}, as soon as there is none, or else at the
   * time-out.
   *
   * @param followers asked anew each time, and may throw to fail the wait
   */
  CompletableFuture<List<Integer>> await(
      long end, Supplier<Collection<Integer>> followers, Duration timeout, Executor executor) {
    Wait wait = new Wait(end, followers, new CompletableFuture<>());
    waits.add(wait);
    CompletableFuture<Void> deadline =
        new CompletableFuture<Void>()
            .completeOnTimeout(null, timeout.toMillis(), TimeUnit.MILLISECONDS);
    deadline.thenRunAsync(() -> check(wait, true), executor);
    wait.result.whenComplete(
        (awaited, failure) -> {
          waits.remove(wait);
          deadline.cancel(false);
        });
    check(wait, false);
    return wait.result;
  }

  /** The set of replicas may have changed. */
  void recheck() {
    if (!waits.isEmpty()) {
      waits.forEach(wait -> check(wait, false));
    }
  }

  void failWaits(HostException.Kind kind, String why) {
    waits.forEach(wait -> wait.result.completeExceptionally(new HostException(kind, why)));
  }

  private void check(Wait wait, boolean timedOut) {
    try {
      List<Integer> awaited =
          wait.followers.get().stream()
              .filter(follower -> ends.getOrDefault(follower, -1L) < wait.end)
              .sorted()
              .toList();
      if (awaited.isEmpty() || timedOut) {
        wait.result.complete(awaited);
      }
    } catch (RuntimeException e) {
      wait.result.completeExceptionally(e);
    }
  }
}
