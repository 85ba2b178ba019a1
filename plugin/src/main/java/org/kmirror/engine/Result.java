package org.kmirror.engine;

/**
 * The answer to one item of a call that takes a list.
 *
 * @param value null for a failure, and where there is nothing to say
 * @param error null for a success
 */
public record Result<T>(T value, HostException error) {
  /** A success with a value. */
  public static <T> Result<T> of(T value) {
    return new Result<>(value, null);
  }

  /** A success without one. */
  public static Result<Void> ok() {
    return new Result<>(null, null);
  }

  /** A failure, as {@link HostException#from} reads it. */
  public static <T> Result<T> failure(Throwable error) {
    return new Result<>(null, HostException.from(error));
  }
}
