package org.kmirror.kafka.log;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.Logs;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * How far one replica's log may have been compacted, in a file beside its segments.
 *
 * <p>The cleaner's own checkpoint can be too low. Kafka writes it only once a compaction is
 * complete, lowers it at a truncation, and gives none to a replica that copies a compacted leader.
 */
final class CompactionMark {
  static final String FILE = "kmirror-compacted";

  private static final Logger LOG = LoggerFactory.getLogger(CompactionMark.class);
  private static final int VERSION = 1;
  private static final int BYTES_MAX = 256;
  private static final Pattern HEAD = Pattern.compile("version: ([0-9]{1,9})\n");
  private static final Pattern TEXT =
      Pattern.compile("version: " + VERSION + "\nend: ([0-9]{1,19})\ncatching_up: (true|false)\n");

  private boolean loaded;
  // A later release wrote the file, which is then left as it is.
  private boolean newer;
  private long end;
  // It has copied gaps, and may not yet hold the records that replace what they lack.
  private boolean catchingUp;

  /** No record was removed for one at or above this. {@link Long#MAX_VALUE} if unknown. */
  synchronized long end(UnifiedLog log) {
    load(log);
    return newer || catchingUp ? Long.MAX_VALUE : end;
  }

  /** Call it before the log is compacted up to {@code offset}. It is durable on return. */
  synchronized void raise(UnifiedLog log, long offset) {
    load(log);
    store(log, Math.max(end, offset), catchingUp);
  }

  /** Call it before a follower appends what its leader may have compacted. */
  synchronized void copiesGaps(UnifiedLog log) {
    load(log);
    store(log, end, true);
  }

  /**
   * The replica is in sync, so it holds all that its leader has compacted by. But if it got there
   * by an unclean election, some of that may lie beyond its end.
   */
  synchronized void caughtUp(UnifiedLog log, boolean unclean) {
    load(log);
    if (catchingUp) {
      store(log, Math.max(end, log.logEndOffset() + (unclean ? 1 : 0)), false);
    }
  }

  synchronized void clearIfEmpty(UnifiedLog log) {
    if (log.isEmpty()) {
      load(log);
      store(log, 0, false);
    }
  }

  /** Reads the file, unless that has been done. Call it before the log's folder is renamed. */
  synchronized void load(UnifiedLog log) {
    if (loaded) {
      return;
    }
    loaded = true;
    try (InputStream in = Files.newInputStream(fileOf(log))) {
      parse(new String(in.readNBytes(BYTES_MAX), StandardCharsets.ISO_8859_1));
    } catch (NoSuchFileException neverCompacted) {
      end = 0;
    } catch (IOException | IllegalArgumentException e) {
      LOG.warn("Cannot read {}, so its whole log counts as compacted: {}", fileOf(log), e + "");
      catchingUp = true;
    }
  }

  private void parse(String text) {
    Matcher head = HEAD.matcher(text);
    newer = head.lookingAt() && Integer.parseInt(head.group(1)) > VERSION;
    Matcher fields = TEXT.matcher(text);
    if (!fields.matches()) {
      throw new IllegalArgumentException(
          newer
              ? "it has format version " + head.group(1) + "; this kmirror reads up to " + VERSION
              : "it is damaged");
    }
    end = Long.parseLong(fields.group(1));
    catchingUp = Boolean.parseBoolean(fields.group(2));
  }

  private void store(UnifiedLog log, long nextEnd, boolean nextCatchingUp) {
    boolean same = nextEnd == end && nextCatchingUp == catchingUp;
    // Kafka's own topics are never mirrored.
    if (same || newer || Topic.isInternal(log.topicPartition().topic())) {
      return;
    }
    Path file = fileOf(log);
    Path next = file.resolveSibling(FILE + ".tmp");
    try {
      Files.writeString(
          next,
          "version: " + VERSION + "\nend: " + nextEnd + "\ncatching_up: " + nextCatchingUp + "\n");
      Utils.flushFileIfExists(next);
      Utils.atomicMoveWithFallback(next, file);
    } catch (IOException e) {
      throw Logs.failure(log, "Cannot write " + file, e);
    }
    end = nextEnd;
    catchingUp = nextCatchingUp;
  }

  private static Path fileOf(UnifiedLog log) {
    return log.dir().toPath().resolve(FILE);
  }
}
