package org.kmirror.kafka.append;

import java.nio.ByteBuffer;
import java.util.Iterator;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;

/**
 * A cursor over the headers of the whole batches in a buffer. Every replicated byte passes one, so
 * unlike Kafka's iterator it allocates nothing for a batch. It leaves the buffer's position alone.
 */
public final class Batches {
  private static final int LENGTH_AT = 8;
  private static final int EPOCH_AT = 12;
  private static final int MAGIC_AT = 16;
  private static final int ATTRIBUTES_AT = 21;
  private static final int LAST_OFFSET_DELTA_AT = 23;
  private static final int PRODUCER_ID_AT = 43;
  private static final int COUNT_AT = 57;
  // The offset and the length, which the length does not count.
  private static final int PREFIX_BYTES = 12;
  private static final int LEGACY_BYTES_MIN = 26;
  private static final int HEADER_BYTES = 61;
  private static final int TRANSACTIONAL_FLAG = 0x10;
  private static final int CONTROL_FLAG = 0x20;
  private static final short MIRROR_PID_RESET = 7;

  private final ByteBuffer buffer;
  private int at;
  private int size;

  /** It stands before the first batch. */
  public Batches(ByteBuffer buffer) {
    this.buffer = buffer;
    this.at = buffer.position();
  }

  static boolean isReset(RecordBatch batch) {
    if (!batch.isControlBatch() || batch.hasProducerId()) {
      return false;
    }
    Iterator<Record> records = batch.iterator();
    // A control record's key is an int16 version and an int16 type.
    ByteBuffer key = records.hasNext() ? records.next().key() : null;
    return key != null
        && key.remaining() >= 2 * Short.BYTES
        && key.getShort(key.position() + Short.BYTES) == MIRROR_PID_RESET;
  }

  /** Whether this batch is a MIRROR_PID_RESET. */
  public boolean isReset() {
    return !legacy()
        && (buffer.getShort(at + ATTRIBUTES_AT) & CONTROL_FLAG) != 0
        && buffer.getLong(at + PRODUCER_ID_AT) < 0
        && isReset(MemoryRecords.readableRecords(buffer.slice(at, size)).firstBatch());
  }

  /** Moves to the next batch. False, and stays, if no whole one is left. */
  public boolean next() {
    int next = at + size;
    int left = buffer.limit() - next;
    if (left < LEGACY_BYTES_MIN) {
      return false;
    }
    long nextSize = PREFIX_BYTES + (long) buffer.getInt(next + LENGTH_AT);
    boolean legacy = buffer.get(next + MAGIC_AT) < RecordBatch.MAGIC_VALUE_V2;
    if (nextSize < (legacy ? LEGACY_BYTES_MIN : HEADER_BYTES) || nextSize > left) {
      return false;
    }
    at = next;
    size = (int) nextSize;
    return true;
  }

  /** Moves to the next MIRROR_PID_RESET, if there is one. */
  public boolean nextReset() {
    while (next()) {
      if (isReset()) {
        return true;
      }
    }
    return false;
  }

  /** Whether any offset from {@code start} to the last batch's end may lack its record. */
  public boolean hasGapFrom(long start) {
    for (long expected = start; next(); expected = lastOffset() + 1) {
      if (thinned() || baseOffset() > expected) {
        return true;
      }
    }
    return false;
  }

  /** The size of this batch and all before it. */
  public int bytesSoFar() {
    return at + size - buffer.position();
  }

  public int size() {
    return size;
  }

  /** It is of format v2, belongs to no transaction, and has all its records. */
  boolean isPlainData() {
    return !legacy()
        && (buffer.getShort(at + ATTRIBUTES_AT) & (TRANSACTIONAL_FLAG | CONTROL_FLAG)) == 0
        && !thinned();
  }

  private boolean thinned() {
    return !legacy() && buffer.getInt(at + COUNT_AT) <= lastOffset() - baseOffset();
  }

  boolean legacy() {
    return buffer.get(at + MAGIC_AT) < RecordBatch.MAGIC_VALUE_V2;
  }

  public int epoch() {
    return legacy() ? RecordBatch.NO_PARTITION_LEADER_EPOCH : buffer.getInt(at + EPOCH_AT);
  }

  public long producerId() {
    return legacy() ? RecordBatch.NO_PRODUCER_ID : buffer.getLong(at + PRODUCER_ID_AT);
  }

  /** For a compressed v0 or v1 message, its last offset. */
  public long baseOffset() {
    return buffer.getLong(at);
  }

  public long lastOffset() {
    return baseOffset() + (legacy() ? 0 : buffer.getInt(at + LAST_OFFSET_DELTA_AT));
  }
}
