package org.kmirror.kafka.tier;

import java.util.List;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.server.log.remote.storage.RemoteLogSegmentMetadata;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.apache.kafka.storage.log.metrics.BrokerTopicStats;
import org.kmirror.engine.Catalog.Cleanup;

/**
 * Retention in a copy's remote tier, in place of Kafka's. That would apply the source's settings,
 * and would delete segments on the word of the epoch cache, which a mirror edits.
 */
final class RemoteRetention {
  private RemoteRetention() {}

  /** By those of the log's retention settings that are allowed. */
  static void raiseStart(UnifiedLog log, List<RemoteLogSegmentMetadata> segments, Cleanup allowed) {
    LogConfig config = log.config();
    boolean byTime = allowed.byTime() && config.retentionMs >= 0;
    boolean bySize = allowed.bySize() && config.retentionSize >= 0;
    long start = 0;
    List<RemoteLogSegmentMetadata> live =
        segments.stream()
            .filter(it -> RemoteLog.isReadable(it) && it.endOffset() >= log.logStartOffset())
            .toList();
    long size = bySize ? bytesOf(live) + bytesAbove(log, live) : 0;
    long now = System.currentTimeMillis();
    for (RemoteLogSegmentMetadata segment : live) {
      size -= segment.segmentSizeInBytes();
      boolean expired = byTime && now - segment.maxTimestampMs() > config.retentionMs;
      if (!expired && !(bySize && size >= config.retentionSize)) {
        break;
      }
      start = segment.endOffset() + 1;
    }
    log.updateLogStartOffsetFromRemoteTier(Math.min(start, log.highWatermark()));
  }

  /** Also those whose deletion was interrupted. */
  static List<RemoteLogSegmentMetadata> below(long start, List<RemoteLogSegmentMetadata> segments) {
    return segments.stream()
        .filter(segment -> segment.endOffset() < start || RemoteLog.isBeingDeleted(segment))
        .toList();
  }

  /** Keeps up the metrics that Kafka's retention would. */
  static void report(
      BrokerTopicStats stats, TopicIdPartition id, List<RemoteLogSegmentMetadata> segments) {
    stats.recordRemoteLogMetadataCount(id.topic(), id.partition(), segments.size());
    stats.recordRemoteLogSizeBytes(id.topic(), id.partition(), bytesOf(segments));
  }

  // Kafka's own count goes by a mark that a restart clears, and would then count the rest twice.
  private static long bytesAbove(UnifiedLog log, List<RemoteLogSegmentMetadata> uploaded) {
    long last = uploaded.isEmpty() ? -1 : uploaded.get(uploaded.size() - 1).endOffset();
    return log.logSegments().stream()
        .filter(segment -> segment.baseOffset() > last)
        .mapToLong(LogSegment::size)
        .sum();
  }

  private static long bytesOf(List<RemoteLogSegmentMetadata> segments) {
    return segments.stream().mapToLong(RemoteLogSegmentMetadata::segmentSizeInBytes).sum();
  }
}
