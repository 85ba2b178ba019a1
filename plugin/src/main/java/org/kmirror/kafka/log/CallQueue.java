package org.kmirror.kafka.log;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Runs one partition's tasks in the order of their arrival, on threads that it shares. */
final class CallQueue {
  private CompletableFuture<?> last = CompletableFuture.completedFuture(null);

  synchronized void add(Executor executor, Runnable task) {
    last = last.whenCompleteAsync((nothing, failure) -> task.run(), executor);
  }
}
