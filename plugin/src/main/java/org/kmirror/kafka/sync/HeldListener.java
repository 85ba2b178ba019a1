package org.kmirror.kafka.sync;

import java.util.function.LongSupplier;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.server.partition.PartitionListener;

/**
 * The group coordinator takes a record for committed when the high watermark passes it. This shows
 * it no more of the high watermark than a synchronous mirror has confirmed.
 */
public final class HeldListener implements PartitionListener {
  private final PartitionListener coordinator;
  private final TopicPartition partition;
  private final LongSupplier limit;
  private long highWatermark;
  // The coordinator has loaded its log up to the first, and refuses to go back.
  private long shown;

  /** {@code limit} gives what has been confirmed, or the highest long if nothing waits. */
  public HeldListener(
      PartitionListener coordinator,
      TopicPartition partition,
      long highWatermark,
      LongSupplier limit) {
    this.coordinator = coordinator;
    this.partition = partition;
    this.limit = limit;
    this.highWatermark = highWatermark;
    shown = highWatermark;
  }

  /** Call it when the limit has changed. */
  public synchronized void review() {
    long end = Math.min(highWatermark, limit.getAsLong());
    if (end > shown) {
      shown = end;
      coordinator.onHighWatermarkUpdated(partition, end);
    }
  }

  @Override
  public synchronized void onHighWatermarkUpdated(TopicPartition name, long end) {
    highWatermark = end;
    if (limit.getAsLong() == Long.MAX_VALUE) {
      shown = end;
      coordinator.onHighWatermarkUpdated(name, end);
    } else {
      review();
    }
  }

  @Override
  public void onFailed(TopicPartition name) {
    coordinator.onFailed(name);
  }

  @Override
  public void onDeleted(TopicPartition name) {
    coordinator.onDeleted(name);
  }

  @Override
  public void onBecomingFollower(TopicPartition name) {
    coordinator.onBecomingFollower(name);
  }
}
