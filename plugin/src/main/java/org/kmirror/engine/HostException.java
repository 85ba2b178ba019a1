package org.kmirror.engine;

import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;

/** A failure whose kind tells the engine what to do. Operators see the message: no secrets. */
public final class HostException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The C API's {@code kmirror_code}, in its order, from 1. */
  public enum Kind {
    /** Nothing changed. The engine tries again, for ever. */
    RETRIABLE,
    /** Nothing changed. That leadership is over. */
    FENCED,
    /** Nothing changed. The engine reads the present state again. */
    CONFLICT,
    /** It may have happened. The engine reads the present state again. */
    OUTCOME_UNKNOWN,
    /** Nothing changed, and never will. */
    UNSUPPORTED,
    /** Stored data is damaged. The partition goes to FAILED, as for the kinds below. */
    CORRUPT,
    /** There is no such thing. */
    NOT_FOUND,
    /** An argument or a setting is bad. */
    INVALID,
    /** Anything else. */
    FAILED;

    int code() {
      return ordinal() + 1;
    }
  }

  private final Kind kind;

  /** A failure with no other exception behind it. */
  public HostException(Kind kind, String message) {
    this(kind, message, null);
  }

  /** A failure that {@code cause} led to. */
  public HostException(Kind kind, String message, Throwable cause) {
    super(message, cause);
    this.kind = Objects.requireNonNull(kind);
  }

  /** Native code throws this, with a message that holds a code and a text. */
  static HostException fromNative(byte[] message) {
    Decoder in = new Decoder(message);
    return new HostException(Kind.values()[in.int32() - 1], in.string());
  }

  /** What the engine makes of any failure. A future's wrappers are taken off first. */
  public static HostException from(Throwable failure) {
    Throwable cause = failure;
    while ((cause instanceof CompletionException || cause instanceof ExecutionException)
        && cause.getCause() != null) {
      cause = cause.getCause();
    }
    return cause instanceof HostException known
        ? known
        : new HostException(Kind.FAILED, cause.toString(), cause);
  }

  /** What the engine does about it. */
  public Kind kind() {
    return kind;
  }
}
