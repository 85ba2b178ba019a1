package org.kmirror.kafka;

import java.io.IOException;
import org.apache.kafka.common.errors.KafkaStorageException;
import org.apache.kafka.storage.internals.log.UnifiedLog;

/** Treats a failed write as Kafka treats one of its own. */
public final class LogFailure {
  private LogFailure() {}

  /** Takes the log's directory offline, and gives what the caller is to throw. */
  public static KafkaStorageException report(UnifiedLog log, String message, IOException cause) {
    log.logDirFailureChannel().maybeAddOfflineLogDir(log.parentDir(), message, cause);
    return new KafkaStorageException(message, cause);
  }
}
