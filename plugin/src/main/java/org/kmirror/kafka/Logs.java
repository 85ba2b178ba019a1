package org.kmirror.kafka;

import java.io.IOException;
import java.util.List;
import org.apache.kafka.common.errors.KafkaStorageException;
import org.apache.kafka.common.record.internal.FileRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.UnifiedLog;

/** What Kafka's logs do for themselves, and offer to nobody else. */
public final class Logs {
  private static final Internals.Field<Object> LOCK =
      Internals.field(UnifiedLog.class, "lock", Object.class);

  private Logs() {}

  /** The monitor that each append, roll and truncation holds. */
  public static Object lockOf(UnifiedLog log) {
    return LOCK.get(log);
  }

  /** From the first that ends at or above {@code offset}. Each is read only as far as is asked. */
  public static Iterable<? extends RecordBatch> batchesFrom(LogSegment segment, long offset)
      throws IOException {
    FileRecords.LogOffsetPosition place = segment.translateOffset(offset);
    return place == null ? List.of() : segment.log().batchesFrom(place.position);
  }

  /** Takes the log's directory offline, and gives what the caller is to throw. */
  public static KafkaStorageException failure(UnifiedLog log, String message, IOException cause) {
    log.logDirFailureChannel().maybeAddOfflineLogDir(log.parentDir(), message, cause);
    return new KafkaStorageException(message, cause);
  }
}
