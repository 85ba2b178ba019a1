package org.kmirror.kafka.tails;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongFunction;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.KafkaStorageException;
import org.apache.kafka.common.record.internal.FileRecords;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.storage.internals.log.LogFileUtils;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Leadership;
import org.kmirror.engine.LogStore.PreservedTail;
import org.kmirror.engine.PartitionId;
import org.kmirror.kafka.TopicIds;
import org.kmirror.kafka.tails.TailManifest.Piece;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The tails that a leader has kept in one log directory. No other replica has a copy. */
public final class TailStore {
  private static final Logger LOG = LoggerFactory.getLogger(TailStore.class);

  private final Path directory;
  private final AtomicLong lastId;

  /** Finishes what a crash interrupted. All the stores of a broker share {@code lastId}. */
  TailStore(Path directory, AtomicLong lastId) throws IOException {
    this.directory = directory;
    this.lastId = lastId;
    for (TailFiles tail : TailFiles.find(directory, TailFiles.UNFINISHED)) {
      lastId.accumulateAndGet(tail.id(), Math::max);
      try {
        TailManifest.refuseNewer(tail.unfinished());
        tail.delete();
      } catch (HostException newer) {
        LOG.warn("Leaving an unfinished backup as it is: {}", newer.getMessage());
      }
    }
    for (TailFiles tail : TailFiles.find(directory, TailFiles.FINISHED)) {
      lastId.accumulateAndGet(tail.id(), Math::max);
      try {
        separateFromLog(tail);
      } catch (IOException | HostException e) {
        LOG.warn("Cannot check the backup {}: {}", tail.manifest(), e.toString());
      }
    }
  }

  /**
   * Durably keeps the batches from {@code from} up to {@code end}, of a log that is about to be cut
   * at {@code cut}. Gives the tail's id. If the cut is then not made, {@link #discard} the tail.
   *
   * @param cut the same as {@code end} if all the batches stay in the log
   * @param remote reads whole batches from below the first local segment, or none from a last gap
   */
  public long keep(
      Leadership leadership,
      UnifiedLog log,
      long from,
      long cut,
      long end,
      List<Long> kept,
      LongFunction<ByteBuffer> remote) {
    long now = System.currentTimeMillis();
    TailFiles tail = new TailFiles(directory, lastId.updateAndGet(id -> Math.max(id + 1, now)));
    long begin = Math.min(cut, Math.max(from, log.logStartOffset()));
    try {
      tail.begin();
      List<Piece> pieces = new ArrayList<>();
      long localStart = log.logSegments().get(0).baseOffset();
      if (begin < localStart) {
        pieces.add(new Piece(begin, tail.download(begin, Math.min(end, localStart), remote)));
      }
      pieces.addAll(keepSegments(tail, log, begin, cut, end));
      tail.finish(
          new TailManifest(
              leadership.partition(),
              TopicIds.toKafka(leadership.topicId()),
              begin,
              cut,
              end,
              now,
              pieces,
              kept));
    } catch (IOException | KafkaException | CompletionException e) {
      discard(tail.id());
      throw new HostException(Kind.RETRIABLE, "cannot back up the records to truncate: " + e, e);
    }
    LOG.info(
        "Backed up {} from offset {} on in {}", leadership.partition(), begin, tail.manifest());
    return tail.id();
  }

  /** Gives each tail a copy of its own of the segment that a truncation to here would shorten. */
  public void separateAt(UnifiedLog log, long offset) {
    if (offset < 0 || offset >= log.logEndOffset()) {
      return;
    }
    try {
      for (LogSegment segment : log.logSegments(offset, offset + 1)) {
        Path file = segment.log().file().toPath();
        if (segment.baseOffset() <= offset && isLinked(file)) {
          separate(file, segment.baseOffset());
        }
      }
    } catch (IOException e) {
      throw new KafkaStorageException("Cannot copy a backup of " + log.topicPartition(), e);
    }
  }

  private static boolean isLinked(Path file) throws IOException {
    try {
      return (Integer) Files.getAttribute(file, "unix:nlink") > 1;
    } catch (NoSuchFileException replacedMeanwhile) {
      return false;
    }
  }

  // Under the same lock as a purge, whose files it would otherwise bring back.
  private synchronized void separate(Path segment, long baseOffset) throws IOException {
    for (TailFiles tail : TailFiles.find(directory, TailFiles.FINISHED)) {
      Path piece = tail.piece(baseOffset);
      if (Files.exists(piece) && Files.isSameFile(segment, piece)) {
        tail.copy(baseOffset, segment, 0, Files.size(segment));
        Utils.flushDir(directory);
      }
    }
  }

  /** Deletes a tail that turned out not to be needed. */
  public void discard(long id) {
    TailFiles tail = new TailFiles(directory, id);
    try {
      tail.delete();
    } catch (IOException e) {
      LOG.warn("Cannot remove the unused backup {}: {}", tail.manifest(), e.toString());
    }
  }

  List<PreservedTail> list() throws IOException {
    List<PreservedTail> tails = new ArrayList<>();
    for (TailFiles tail : TailFiles.find(directory, TailFiles.FINISHED)) {
      try {
        tails.add(describe(tail));
      } catch (NoSuchFileException purgedMeanwhile) {
        LOG.debug("{} is gone", tail.manifest());
      }
    }
    return tails;
  }

  boolean holds(PartitionId partition, long id) throws IOException {
    Path manifest = new TailFiles(directory, id).manifest();
    return Files.exists(manifest) && TailManifest.partitionIn(manifest).equals(partition);
  }

  /** Bytes of the tail, from one of its files. None only from its end on. */
  public ByteBuffer read(long id, long position, int maxBytes) throws IOException {
    TailFiles tail = new TailFiles(directory, id);
    long skip = position;
    for (Piece piece : TailManifest.read(tail.manifest()).pieces()) {
      if (skip < piece.bytes()) {
        Path file = tail.piece(piece.baseOffset());
        ByteBuffer bytes = ByteBuffer.allocate((int) Math.min(maxBytes, piece.bytes() - skip));
        try (FileChannel channel = FileChannel.open(file)) {
          Utils.readFullyOrFail(channel, bytes, skip, "a backup");
        } catch (EOFException | NoSuchFileException e) {
          throw new HostException(Kind.CORRUPT, file + " is missing, or shorter than it was");
        }
        return bytes.flip();
      }
      skip -= piece.bytes();
    }
    return ByteBuffer.allocate(0);
  }

  /** Deletes the tail, unless a later release wrote it. */
  public synchronized void purge(PartitionId partition, long id) throws IOException {
    TailFiles tail = new TailFiles(directory, id);
    if (holds(partition, id)) {
      TailManifest.refuseNewer(tail.manifest());
      tail.delete();
      LOG.info("Purged backup {} of {}", id, partition);
    }
  }

  // One whose manifest cannot be read is still listed, so that it hides no other and can be purged.
  private static PreservedTail describe(TailFiles tail) throws IOException {
    String location = tail.manifest().toString();
    try {
      TailManifest manifest = TailManifest.read(tail.manifest());
      return new PreservedTail(
          manifest.partition(),
          tail.id(),
          TopicIds.toEngine(manifest.topicId()),
          manifest.begin(),
          manifest.end(),
          manifest.cut(),
          manifest.bytes(),
          manifest.timeMs(),
          location,
          manifest.kept());
    } catch (HostException unreadable) {
      PartitionId partition = TailManifest.partitionIn(tail.manifest());
      UUID none = new UUID(0, 0);
      return new PreservedTail(
          partition, tail.id(), none, -1, -1, -1, tail.bytes(), tail.id(), location, List.of());
    }
  }

  // Kafka deletes the segments above a cut, so those can be linked. It shortens in place the one
  // in which the cut falls, unless the whole log goes. Those that stay in the log can be linked
  // too, since separateAt() precedes any later truncation.
  private static List<Piece> keepSegments(
      TailFiles tail, UnifiedLog log, long begin, long cut, long end) throws IOException {
    boolean shortensNone = cut <= log.logStartOffset() || cut == end;
    List<Piece> pieces = new ArrayList<>();
    for (LogSegment segment : log.logSegments(begin, end)) {
      FileRecords.LogOffsetPosition first = segment.translateOffset(begin);
      if (first == null) {
        continue;
      }
      Piece piece = new Piece(segment.baseOffset(), positionAfter(segment, end) - first.position);
      Path file = segment.log().file().toPath();
      if (piece.bytes() == segment.size() && (shortensNone || segment.baseOffset() > cut)) {
        tail.link(piece.baseOffset(), file, piece.bytes());
      } else {
        tail.copy(piece.baseOffset(), file, first.position, piece.bytes());
      }
      pieces.add(piece);
    }
    return pieces;
  }

  // Where the last batch that begins below `end` ends.
  private static int positionAfter(LogSegment segment, long end) throws IOException {
    FileRecords.LogOffsetPosition next = segment.translateOffset(end);
    if (next == null) {
      return segment.size();
    }
    long baseOffset = segment.log().batchesFrom(next.position).iterator().next().baseOffset();
    return baseOffset < end ? next.position + next.size : next.position;
  }

  // A linked file may still be a live segment, which Kafka's recovery could shorten.
  private void separateFromLog(TailFiles tail) throws IOException {
    TailManifest manifest = TailManifest.read(tail.manifest());
    Path log = directory.resolve(manifest.partition().toString());
    for (Piece piece : manifest.pieces()) {
      Path segment = LogFileUtils.logFile(log.toFile(), piece.baseOffset()).toPath();
      if (Files.exists(segment) && Files.isSameFile(segment, tail.piece(piece.baseOffset()))) {
        tail.copy(piece.baseOffset(), segment, 0, piece.bytes());
        Utils.flushDir(directory);
      }
    }
  }
}
