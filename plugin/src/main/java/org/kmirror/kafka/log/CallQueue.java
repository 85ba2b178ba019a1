package org.kmirror.kafka.log;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** Runs one partition's tasks in the order of their arrival, on threads that it shares. */
final class CallQueue {
  static final CompletableFuture<?> NO_PAUSE = CompletableFuture.completedFuture(null);

  private CompletableFuture<?> last = NO_PAUSE;

  /**
   * When its turn comes, the task first waits, without a thread, until what {@code pause} gives has
   * completed in any way. Neither may throw.
   */
  synchronized void add(Executor executor, Supplier<CompletableFuture<?>> pause, Runnable task) {
    last = last.thenComposeAsync(turn -> runAfter(pause.get(), executor, task), executor);
  }

  private static CompletableFuture<Void> runAfter(
      CompletableFuture<?> pause, Executor executor, Runnable task) {
    return pause
        .handle((value, failure) -> null)
        .thenRunAsync(task, pause.isDone() ? Runnable::run : executor);
  }
}
