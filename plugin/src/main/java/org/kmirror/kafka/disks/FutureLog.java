package org.kmirror.kafka.disks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.storage.internals.log.LogStartOffsetIncrementReason;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.Logs;

/**
 * Gives the copy that a move between log directories has made all that its batches do not tell. The
 * caller holds the partition's write lock, and the two logs end at the same offset.
 */
public final class FutureLog {
  private FutureLog() {}

  /** Before the copy may take the log's place. It is durable on return. */
  public static void copyFiles(UnifiedLog log, UnifiedLog future, String... names) {
    for (String name : names) {
      Path file = log.dir().toPath().resolve(name);
      Path staged = future.dir().toPath().resolve(name + ".tmp");
      UnifiedLog inUse = log;
      try {
        if (!Files.notExists(file)) {
          byte[] bytes = Files.readAllBytes(file);
          inUse = future;
          Files.write(staged, bytes);
          Utils.flushFileIfExists(staged);
          Utils.atomicMoveWithFallback(staged, staged.resolveSibling(name));
        }
      } catch (IOException e) {
        throw Logs.failure(inUse, "Cannot copy " + file + " to " + future.dir(), e);
      }
    }
  }

  /** Once it has. Then the log has the start and the epochs that it had before. */
  public static void takeOver(UnifiedLog old, UnifiedLog log) {
    log.maybeIncrementLogStartOffset(
        old.logStartOffset(), LogStartOffsetIncrementReason.LeaderOffsetIncremented);
    old.leaderEpochCache()
        .latestEntry()
        .filter(entry -> entry.startOffset() == log.logEndOffset())
        .ifPresent(entry -> log.assignEpochStartOffset(entry.epoch(), entry.startOffset()));
  }
}
