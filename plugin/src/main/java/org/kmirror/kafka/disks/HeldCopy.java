package org.kmirror.kafka.disks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.storage.internals.checkpoint.PartitionMetadataFile;
import org.apache.kafka.storage.internals.log.LogDirFailureChannel;
import org.apache.kafka.storage.internals.log.LogFileUtils;
import org.apache.kafka.storage.internals.log.UnifiedLog;

/**
 * The future log of an interrupted move, kept from Kafka until its original is known to be sound.
 * It lies inside the folder of a stray log, which Kafka neither serves nor deletes.
 *
 * @param folder where it is now
 * @param source the log directory of its original
 */
record HeldCopy(Path folder, Path source) {
  // Not the partition's own name, or the stray log would take over its metrics.
  private static final TopicPartition COVER = new TopicPartition("kmirror-move", 0);

  /** The future logs that Kafka would find in that directory. */
  static List<Path> futureLogsIn(Path directory) throws IOException {
    return foldersIn(directory, LogFileUtils.FUTURE_DIR_SUFFIX);
  }

  static HeldCopy hold(Path futureLog, Path source) throws IOException {
    Path cover = Files.createDirectory(futureLog.resolveSibling(UnifiedLog.logStrayDirName(COVER)));
    Utils.flushDir(cover.getParent());
    Path folder = cover.resolve(futureLog.getFileName());
    Utils.atomicMoveWithFallback(futureLog, folder);
    return new HeldCopy(folder, source);
  }

  /** Puts back all that an earlier run held in that log directory. Not once Kafka has its logs. */
  static void releaseAllIn(Path disk) throws IOException {
    for (Path cover : foldersIn(disk, LogFileUtils.STRAY_DIR_SUFFIX)) {
      if (cover.getFileName().toString().startsWith(COVER + ".")) {
        for (Path folder : futureLogsIn(cover)) {
          Utils.atomicMoveWithFallback(folder, disk.resolve(folder.getFileName()));
        }
        Utils.delete(cover.toFile());
      }
    }
  }

  /** The log directory that it is in. */
  Path target() {
    return folder.getParent().getParent();
  }

  boolean isOf(Uuid topicId, LogDirFailureChannel failures) {
    var file = new PartitionMetadataFile(PartitionMetadataFile.newFile(folder.toFile()), failures);
    return file.exists() && file.read().topicId().equals(topicId);
  }

  /** Renames it first, so that no crash leaves a part of it to be put back. */
  void delete() throws IOException {
    Path deleted = target().resolve(UnifiedLog.logDeleteDirName(COVER));
    Utils.atomicMoveWithFallback(folder.getParent(), deleted);
    Utils.delete(deleted.toFile());
  }

  private static List<Path> foldersIn(Path directory, String suffix) throws IOException {
    try (Stream<Path> files = Files.list(directory)) {
      return files.filter(it -> it.toString().endsWith(suffix) && Files.isDirectory(it)).toList();
    }
  }
}
