package org.kmirror.kafka;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.kmirror.engine.Result;

/** What {@link CompletableFuture} lacks. */
public final class Futures {
  private Futures() {}

  /** Every value, in order, once all have completed. It fails if one does. */
  public static <T> CompletableFuture<List<T>> all(List<CompletableFuture<T>> futures) {
    return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new))
        .thenApply(done -> futures.stream().map(CompletableFuture::join).toList());
  }

  /** Its value or its failure, as a value. */
  public static <T> CompletableFuture<Result<T>> settled(CompletableFuture<T> future) {
    return future.handle((value, e) -> e == null ? Result.of(value) : Result.failure(e));
  }
}
