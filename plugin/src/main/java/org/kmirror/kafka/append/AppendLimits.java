package org.kmirror.kafka.append;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.kafka.storage.internals.log.AbstractIndex;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;

/** What one append to Kafka's log may hold. Kafka finds out only when part of it has happened. */
public final class AppendLimits {
  private AppendLimits() {}

  /** Throws unless Kafka would store every one of the batches. */
  public static void check(UnifiedLog log, ByteBuffer bytes, int leaderEpoch) {
    int segmentBytes = log.config().segmentSize();
    Batches batch = new Batches(bytes);
    while (batch.next()) {
      if (!batch.legacy() && batch.epoch() < 0) {
        throw refusal(Kind.UNSUPPORTED, batch, "has no leader epoch");
      }
      if (batch.epoch() > leaderEpoch) {
        throw refusal(Kind.INVALID, batch, "has an epoch above the leader's, " + leaderEpoch);
      }
      if (batch.size() > segmentBytes) {
        throw refusal(
            Kind.FAILED,
            batch,
            "has " + batch.size() + " bytes, more than the topic's segment.bytes, " + segmentBytes);
      }
    }
    if (batch.bytesSoFar() != bytes.remaining()) {
      throw new HostException(Kind.INVALID, "an append ends inside a batch");
    }
  }

  /**
   * The size of the first batches that fit one segment: by their bytes, their offsets and their
   * index entries. Kafka rolls a segment only between appends.
   */
  public static int bytesAtOnce(UnifiedLog log, ByteBuffer bytes) throws IOException {
    int segmentBytes = log.config().segmentSize();
    LogSegment active = log.activeSegment();
    int indexRoom = Math.min(room(active.offsetIndex()), room(active.timeIndex()));
    Batches batch = new Batches(bytes);
    batch.next();
    // Where the first offset is hidden, Kafka begins the segment at the log's end.
    long firstOffset = batch.legacy() ? log.logEndOffset() : batch.baseOffset();
    int fitting = batch.bytesSoFar();
    for (int count = 2; count <= indexRoom && batch.next(); count++) {
      if (batch.bytesSoFar() > segmentBytes
          || batch.lastOffset() - firstOffset > Integer.MAX_VALUE) {
        break;
      }
      fitting = batch.bytesSoFar();
    }
    return fitting;
  }

  // A time index keeps one entry for when its segment is closed.
  private static int room(AbstractIndex index) {
    return index.maxEntries() - index.entries() - 1;
  }

  private static HostException refusal(Kind kind, Batches batch, String fault) {
    return new HostException(kind, "the batch at offset " + batch.baseOffset() + " " + fault);
  }
}
