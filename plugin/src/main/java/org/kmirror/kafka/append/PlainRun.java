package org.kmirror.kafka.append;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.storage.internals.log.AppendOrigin;
import org.apache.kafka.storage.internals.log.LocalLog;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.ProducerAppendInfo;
import org.apache.kafka.storage.internals.log.ProducerStateManager;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.Logs;

/**
 * Writes a run of batches straight to the active segment, where they can change nothing else.
 *
 * <p>Kafka's own append walks the batches three times, checks each CRC and tracks each producer,
 * which for small batches is most of the broker's work. The engine has checked the CRCs in these
 * very bytes. And of each producer only the last batch counts: Kafka keeps earlier ones to tell
 * retries, which no mirror topic takes.
 */
public final class PlainRun {
  private static final Internals.Field<LocalLog> LOCAL_LOG =
      Internals.field(UnifiedLog.class, "localLog", LocalLog.class);
  // Fewer are not worth a second write.
  private static final int BATCHES_MIN = 16;

  private PlainRun() {}

  /**
   * Gives the size of what it has appended, perhaps nothing. It always leaves the last batch, whose
   * append rolls and flushes the log as its settings ask.
   *
   * @param batches within {@link AppendLimits#bytesAtOnce}
   */
  public static int append(UnifiedLog log, ByteBuffer batches) {
    synchronized (Logs.lockOf(log)) {
      LogSegment active = log.activeSegment();
      int epoch = log.latestEpoch().orElse(-1);
      int room = active.size() == 0 ? 0 : log.config().segmentSize() - active.size();
      long end = log.logEndOffset();
      int bytes = 0;
      int count = 0;
      // Where each producer's last batch begins.
      Map<Long, Integer> lastBatches = new HashMap<>();
      for (Batches batch = new Batches(batches); batch.next(); count++) {
        if (!batch.isPlainData()
            || batch.epoch() != epoch
            || batch.baseOffset() != end
            || batch.bytesSoFar() > Math.min(room, batches.remaining() - 1)
            || batch.lastOffset() - active.baseOffset() > Integer.MAX_VALUE) {
          break;
        }
        if (batch.producerId() != RecordBatch.NO_PRODUCER_ID) {
          lastBatches.put(batch.producerId(), bytes);
        }
        bytes = batch.bytesSoFar();
        end = batch.lastOffset() + 1;
      }
      if (count < BATCHES_MIN) {
        return 0;
      }
      write(log, batches.slice(batches.position(), bytes), end, lastBatches.values());
      return bytes;
    }
  }

  private static void write(UnifiedLog log, ByteBuffer run, long end, Collection<Integer> lasts) {
    ProducerStateManager producers = log.producerStateManager();
    // Before the write, since Kafka refuses a plain batch from within a transaction.
    List<ProducerAppendInfo> updates = new ArrayList<>();
    for (int at : lasts) {
      RecordBatch last =
          MemoryRecords.readableRecords(run.slice(at, run.limit() - at)).firstBatch();
      ProducerAppendInfo update =
          producers.prepareUpdate(last.producerId(), AppendOrigin.REPLICATION);
      update.append(last, Optional.empty());
      updates.add(update);
    }
    try {
      LOCAL_LOG.get(log).append(end - 1, MemoryRecords.readableRecords(run));
    } catch (IOException e) {
      throw Logs.failure(log, "Cannot append to " + log.topicPartition(), e);
    }
    updates.forEach(producers::update);
    producers.updateMapEndOffset(end);
  }
}
