package org.kmirror.kafka.tier;

import java.io.IOException;
import java.util.List;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.SegmentDeletionReason;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.Internals;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Applies a tiered replica's local retention without waiting for Kafka's timers. In the five
 * minutes between two of its rounds, and the minute for which it keeps a deleted file, a first copy
 * would write many times that retention.
 */
final class LocalSegments {
  private static final Logger LOG = LoggerFactory.getLogger(LocalSegments.class);
  // How much may outstay local.retention.ms: enough for uploads and appends to overlap.
  private static final long OVERDUE_SEGMENTS = 3;
  private static final long OVERDUE_BYTES = 64 << 20;
  private static final Internals.Method<Integer> DELETE =
      Internals.method(
          UnifiedLog.class,
          "deleteOldSegments",
          int.class,
          UnifiedLog.DeletionCondition.class,
          SegmentDeletionReason.class);

  /**
   * The disk at one moment.
   *
   * @param due how many of the first segments local retention wants gone; never the active one
   * @param lingers some deleted files are still there
   * @param room how much may be appended before the replica is over its bound
   */
  record Survey(List<LogSegment> segments, int due, boolean lingers, long room) {
    /** The end of a closed segment. */
    long endOf(int index) {
      return segments.get(index + 1).baseOffset();
    }
  }

  private final DeletedFiles deleted;

  LocalSegments(DeletedFiles deleted) {
    this.deleted = deleted;
  }

  synchronized Survey survey(UnifiedLog log) throws IOException {
    List<LogSegment> segments = log.logSegments();
    long lingering = deleted.bytes(segments);
    LogConfig config = log.config();
    long size = UnifiedLog.sizeInBytes(segments);
    long keptBytes = UnifiedLog.localRetentionSize(config, true);
    long keptMs = UnifiedLog.localRetentionMs(config, true);
    long now = System.currentTimeMillis();
    int due = 0;
    long dueBytes = 0;
    for (; due < segments.size() - 1; due++) {
      LogSegment segment = segments.get(due);
      boolean surplus = keptBytes >= 0 && size - dueBytes - segment.size() >= keptBytes;
      if (!surplus && (keptMs < 0 || now - segment.largestTimestamp() <= keptMs)) {
        break;
      }
      dueBytes += segment.size();
    }
    long room = Long.MAX_VALUE;
    if (keptBytes >= 0 && keptBytes < Long.MAX_VALUE / 2) {
      room = keptBytes + Math.max(keptBytes / 2, config.segmentSize()) - size - lingering;
    }
    if (keptMs >= 0) {
      long overdue = Math.max(OVERDUE_BYTES, OVERDUE_SEGMENTS * config.segmentSize());
      room = Math.min(room, overdue - dueBytes - lingering);
    }
    return new Survey(segments, due, lingering > 0, room);
  }

  /** Deletes what is due and uploaded. Unlike Kafka's rounds, it never rolls a segment. */
  void deleteDue(UnifiedLog log, long uploadedEnd) throws IOException {
    Survey survey = survey(log);
    if (survey.due == 0 || survey.endOf(0) > uploadedEnd) {
      return;
    }
    long end = Math.min(uploadedEnd, survey.endOf(survey.due - 1));
    UnifiedLog.DeletionCondition condition =
        (segment, next) -> next.filter(it -> it.baseOffset() <= end).isPresent();
    SegmentDeletionReason reason =
        segments -> LOG.info("Deleting {}, which are in the remote tier", segments);
    DELETE.call(log, condition, reason);
  }
}
