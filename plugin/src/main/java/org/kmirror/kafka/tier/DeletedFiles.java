package org.kmirror.kafka.tier;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.storage.internals.log.LogFileUtils;
import org.apache.kafka.storage.internals.log.LogSegment;

/**
 * The segments that have left a log, whose files Kafka keeps for {@code file.delete.delay.ms}. To
 * free their disk sooner they are emptied, and not closed: a flush may still be on its way to one,
 * and Kafka would take a closed file for a failed disk.
 */
final class DeletedFiles {
  // For a response that a leader is still sending from the file.
  private static final long GRACE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  /** When a segment was found to be deleted, and where the local log then began. */
  private record Deletion(long nanos, long localStart) {}

  private final Lock excludesReads;
  private final Map<LogSegment, Deletion> deleted = new HashMap<>();
  private List<LogSegment> seen = List.of();

  DeletedFiles(Lock excludesReads) {
    this.excludesReads = excludesReads;
  }

  /** What they take up, given the segments that the log has now. */
  synchronized long bytes(List<LogSegment> present) {
    Deletion now = new Deletion(System.nanoTime(), present.get(0).baseOffset());
    Set<LogSegment> kept = Set.copyOf(present);
    seen.stream().filter(it -> !kept.contains(it)).forEach(it -> deleted.put(it, now));
    seen = present;
    // Those in another folder are of the log before a move between disks.
    Path folder = fileOf(present.get(0)).getParent();
    deleted.keySet().removeIf(it -> !fileOf(it).startsWith(folder) || isClosed(it));
    return deleted.keySet().stream().mapToLong(LogSegment::size).sum();
  }

  /**
   * Empties those that lie below {@code unreadEnd}, where no upload can be reading. Gives whether
   * any is left. The caller holds no lock of the partition.
   */
  boolean free(long unreadEnd, boolean leads) throws IOException {
    List<LogSegment> ripe = ripe(unreadEnd, leads ? GRACE_NANOS : 0);
    if (!ripe.isEmpty()) {
      // A fetch that has found one of them in the log is over after this.
      excludesReads.lock();
      excludesReads.unlock();
      // Or a crash could bring one back into the log without its records.
      Utils.flushDirIfExists(fileOf(ripe.get(0)).getParent());
    }
    for (LogSegment segment : ripe) {
      emptyUnlessShared(fileOf(segment));
    }
    return forget(ripe);
  }

  private synchronized List<LogSegment> ripe(long unreadEnd, long graceNanos) {
    long now = System.nanoTime();
    return deleted.entrySet().stream()
        .filter(it -> it.getValue().localStart <= unreadEnd)
        .filter(it -> now - it.getValue().nanos >= graceNanos)
        .map(Map.Entry::getKey)
        .filter(it -> fileOf(it).toString().endsWith(LogFileUtils.DELETED_FILE_SUFFIX))
        .toList();
  }

  private synchronized boolean forget(List<LogSegment> freed) {
    freed.forEach(deleted::remove);
    return !deleted.isEmpty();
  }

  // A backup keeps a segment by a hard link.
  private static void emptyUnlessShared(Path file) throws IOException {
    try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
      if ((Integer) Files.getAttribute(file, "unix:nlink") == 1) {
        channel.truncate(0);
      }
    } catch (NoSuchFileException removedByKafka) {
      return;
    }
  }

  // Kafka does that as it removes the file.
  private static boolean isClosed(LogSegment segment) {
    return !segment.log().channel().isOpen();
  }

  private static Path fileOf(LogSegment segment) {
    return segment.log().file().toPath();
  }
}
