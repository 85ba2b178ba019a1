package org.kmirror.kafka.sync;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.apache.kafka.common.errors.CoordinatorLoadInProgressException;
import org.apache.kafka.common.errors.NotCoordinatorException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.protocol.Errors;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Result;
import org.kmirror.engine.SyncTarget.Group;

/** Gathers the answer to each item of a call from the several writes that the item takes. */
final class Answers {
  // Which of an item's errors it is answered with: the first kind here, else any other.
  private static final List<Kind> PRECEDENCE = List.of(Kind.FENCED, Kind.OUTCOME_UNKNOWN);

  private final List<Set<Group>> groups = new ArrayList<>();
  private final HostException[] errors;

  Answers(int items) {
    errors = new HostException[items];
    IntStream.range(0, items).forEach(item -> groups.add(new LinkedHashSet<>()));
  }

  /** What one of Kafka's errors means to the engine. {@code what} begins the message. */
  static HostException errorOf(Throwable failure, String what) {
    Throwable cause = Errors.maybeUnwrapException(failure);
    if (cause instanceof HostException known) {
      return Messages.isUnserved(known)
          ? new HostException(Kind.UNSUPPORTED, what + " has an earlier release of the plug-in")
          : known;
    }
    if (cause instanceof TimeoutException) {
      return new HostException(Kind.OUTCOME_UNKNOWN, what + " did not answer", cause);
    }
    Kind kind = cause instanceof RetriableException ? Kind.OUTCOME_UNKNOWN : Kind.FAILED;
    if (cause instanceof CoordinatorLoadInProgressException
        || cause instanceof NotCoordinatorException) {
      kind = Kind.RETRIABLE;
    }
    return new HostException(kind, what + ": " + cause.getMessage(), cause);
  }

  /** A read changes nothing, so one whose outcome is unknown may simply be repeated. */
  static HostException ofRead(HostException error) {
    return error.kind() == Kind.OUTCOME_UNKNOWN
        ? new HostException(Kind.RETRIABLE, error.getMessage(), error)
        : error;
  }

  /** Waits, and throws a failure as {@link #errorOf} reads it. */
  static <T> T await(CompletableFuture<T> future, String what) {
    try {
      return future.join();
    } catch (CompletionException e) {
      throw errorOf(e, what);
    }
  }

  void add(int item, Group group) {
    groups.get(item).add(group);
  }

  void add(int item, Result<List<Group>> result) {
    if (result.error() == null) {
      groups.get(item).addAll(result.value());
    } else {
      fail(item, result.error());
    }
  }

  void fail(int item, HostException error) {
    if (errors[item] == null || rank(error) < rank(errors[item])) {
      errors[item] = error;
    }
  }

  boolean failed(int item) {
    return errors[item] != null;
  }

  /** Forgets each error that may pass in a moment, and gives those items. */
  List<Integer> takeRetriable() {
    List<Integer> items =
        IntStream.range(0, errors.length)
            .filter(item -> failed(item) && errors[item].kind() == Kind.RETRIABLE)
            .boxed()
            .toList();
    items.forEach(item -> errors[item] = null);
    return items;
  }

  List<Result<List<Group>>> results() {
    return IntStream.range(0, errors.length)
        .mapToObj(
            item ->
                failed(item)
                    ? Result.<List<Group>>failure(errors[item])
                    : Result.of(List.copyOf(groups.get(item))))
        .toList();
  }

  private static int rank(HostException error) {
    int rank = PRECEDENCE.indexOf(error.kind());
    return rank < 0 ? PRECEDENCE.size() : rank;
  }
}
