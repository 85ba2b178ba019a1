package org.kmirror.kafka.append;

import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.storage.internals.epoch.LeaderEpochFileCache;
import org.apache.kafka.storage.internals.log.EpochEntry;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.Internals;

/**
 * Keeps one log's epoch cache true to its batches.
 *
 * <p>A new leader notes its own epoch at the log's end, since it expects to write in it. A mirrored
 * batch has a lower epoch, and Kafka would make room for it by evicting both that entry and the
 * true start of the batch's epoch. So the leader's entry is hidden while no batch carries it, and
 * removed before another batch arrives. Waiting until then spares an idle partition the fsync.
 */
public final class EpochCache {
  private static final Internals.Method<Void> WRITE_TO_FILE =
      Internals.method(LeaderEpochFileCache.class, "writeToFile", void.class);
  private static final Internals.Method<Boolean> ASSIGN_IN_MEMORY =
      Internals.method(LeaderEpochFileCache.class, "assign", boolean.class, EpochEntry.class);

  // What the last election here added, or null.
  private EpochEntry own;
  // What that evicted, or null: the last epoch of a log that was trimmed empty.
  private EpochEntry evicted;
  // Kafka writes a shortened cache later. A crash before that, with batches appended meanwhile,
  // would bring the dropped entries back. Nor does it write an entry that it finds there already.
  private volatile boolean unsaved;

  /** The epochs that batches carry, oldest first. */
  public synchronized List<EpochEntry> ofBatches(UnifiedLog log) {
    List<EpochEntry> entries = new ArrayList<>(log.leaderEpochCache().epochEntries());
    if (ownIsEmpty(log) && entries.remove(own) && evicted != null) {
      entries.add(evicted);
    }
    return entries;
  }

  /** Takes note of an election. {@code before} is what {@link #ofBatches} gave just before it. */
  public synchronized void elected(UnifiedLog log, int epoch, List<EpochEntry> before) {
    own = log.leaderEpochCache().epochEntry(epoch).orElse(null);
    EpochEntry last = before.isEmpty() ? null : before.get(before.size() - 1);
    evicted = own != null && last != null && last.startOffset() == own.startOffset() ? last : null;
  }

  /** Removes the entry of this broker's last election, unless a batch carries it. */
  public synchronized void dropOwn(UnifiedLog log) {
    if (ownIsEmpty(log)) {
      log.leaderEpochCache().truncateFromEndAsyncFlush(own.startOffset());
      unsaved = true;
      if (evicted != null) {
        log.assignEpochStartOffset(evicted.epoch(), evicted.startOffset());
      }
    }
    own = null;
  }

  /** Spares a new mirror partition the write of an entry that its first batch will replace. */
  public synchronized void expectElection(UnifiedLog log, int epoch) {
    assignUnsaved(log, epoch, log.logEndOffset());
  }

  /**
   * Saves the cache, unless the append is of a reset and its epoch is all that is new. That
   * can wait for the next append, since a start finds a reset that is the last batch.
   */
  public synchronized void beforeAppend(UnifiedLog log, Batches first) {
    boolean hasOnlyOwn = ownIsEmpty(log) && ofBatches(log).isEmpty();
    if (hasOnlyOwn && first.epoch() >= 0 && first.epoch() < own.epoch()) {
      assignUnsaved(log, first.epoch(), first.baseOffset());
      own = null;
    } else if (own != null && !own.equals(new EpochEntry(first.epoch(), first.baseOffset()))) {
      dropOwn(log);
    }
    save(log);
    if (first.isReset() && first.epoch() > log.latestEpoch().orElse(-1)) {
      assignUnsaved(log, first.epoch(), first.baseOffset());
    }
  }

  private void assignUnsaved(UnifiedLog log, int epoch, long offset) {
    unsaved |= ASSIGN_IN_MEMORY.call(log.leaderEpochCache(), new EpochEntry(epoch, offset));
  }

  /** It takes no lock. */
  public boolean isSaved() {
    return !unsaved;
  }

  public synchronized void truncated() {
    unsaved = true;
  }

  /** Writes the file, if it lacks a change. */
  public synchronized void save(UnifiedLog log) {
    if (unsaved) {
      WRITE_TO_FILE.call(log.leaderEpochCache());
      unsaved = false;
    }
  }

  private boolean ownIsEmpty(UnifiedLog log) {
    return own != null
        && own.startOffset() == log.logEndOffset()
        && own.equals(log.leaderEpochCache().latestEntry().orElse(null));
  }
}
