package org.kmirror.kafka.tails;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.storage.internals.log.LogFileUtils;

/**
 * The files of one preserved tail. They lie directly in the log directory, which is the one place
 * known to be durable and on the logs' volume. Kafka leaves plain files there alone, whereas it
 * would refuse to start beside a directory that is no partition's.
 */
record TailFiles(Path directory, long id) {
  static final String FINISHED = ".manifest";
  // Under this name from before a tail's first file until it is whole, and again during a purge.
  static final String UNFINISHED = ".unfinished";

  private static final String STEM = "kmirror-tail-";

  /** The tails whose manifest has that ending. */
  static List<TailFiles> find(Path directory, String ending) throws IOException {
    Pattern name = Pattern.compile(STEM + "(0|[1-9][0-9]{0,17})" + Pattern.quote(ending));
    List<TailFiles> tails = new ArrayList<>();
    try (DirectoryStream<Path> files = Files.newDirectoryStream(directory, STEM + "*")) {
      for (Path file : files) {
        Matcher match = name.matcher(file.getFileName().toString());
        if (match.matches()) {
          tails.add(new TailFiles(directory, Long.parseLong(match.group(1))));
        }
      }
    }
    return tails;
  }

  Path manifest() {
    return directory.resolve(STEM + id + FINISHED);
  }

  Path unfinished() {
    return directory.resolve(STEM + id + UNFINISHED);
  }

  /** The name begins with the offset, because kafka-dump-log reads no other. */
  Path piece(long baseOffset) {
    String offset = LogFileUtils.filenamePrefixFromOffset(baseOffset);
    return directory.resolve(offset + "." + STEM + id + ".log");
  }

  void begin() throws IOException {
    Files.writeString(unfinished(), TailManifest.HEAD, CREATE_NEW);
  }

  /** Shares a segment's file, which from now on nothing may shorten. */
  void link(long baseOffset, Path segment, long bytes) throws IOException {
    try {
      Files.createLink(piece(baseOffset), segment);
    } catch (UnsupportedOperationException | IOException noLinks) {
      copy(baseOffset, segment, 0, bytes);
      return;
    }
    Utils.flushFileIfExists(piece(baseOffset));
  }

  /** Replaces the piece, if it is there, in one step. */
  void copy(long baseOffset, Path segment, long position, long bytes) throws IOException {
    Path copy = directory.resolve("copy." + STEM + id + ".log");
    try (FileChannel from = FileChannel.open(segment, READ);
        FileChannel to = FileChannel.open(copy, CREATE, TRUNCATE_EXISTING, WRITE)) {
      for (long done = 0; done < bytes; ) {
        long more = from.transferTo(position + done, bytes - done, to);
        if (more == 0) {
          throw new EOFException(segment + " ends early");
        }
        done += more;
      }
      to.force(true);
    }
    Files.move(copy, piece(baseOffset), StandardCopyOption.ATOMIC_MOVE);
  }

  /** Writes a piece with the batches of that range, and gives its size. */
  long download(long begin, long end, LongFunction<ByteBuffer> remote) throws IOException {
    try (FileChannel to = FileChannel.open(piece(begin), CREATE_NEW, WRITE)) {
      for (long next = begin; next < end; ) {
        ByteBuffer batches = remote.apply(next);
        int bytes = 0;
        for (RecordBatch batch : MemoryRecords.readableRecords(batches).batches()) {
          bytes += batch.baseOffset() < end ? batch.sizeInBytes() : 0;
          next = batch.nextOffset();
        }
        if (bytes == 0) {
          break;
        }
        Utils.writeFully(to, batches.slice().limit(bytes));
      }
      to.force(true);
      return to.size();
    }
  }

  void finish(TailManifest manifest) throws IOException {
    Files.writeString(unfinished(), manifest.text());
    Utils.flushFileIfExists(unfinished());
    // No manifest may outlast a crash without its pieces.
    Utils.flushDir(directory);
    Files.move(unfinished(), manifest(), StandardCopyOption.ATOMIC_MOVE);
    Utils.flushDir(directory);
  }

  void delete() throws IOException {
    if (Files.exists(manifest())) {
      Files.move(manifest(), unfinished(), StandardCopyOption.ATOMIC_MOVE);
      Utils.flushDir(directory);
    }
    for (Path piece : pieces()) {
      Files.deleteIfExists(piece);
    }
    Files.deleteIfExists(unfinished());
  }

  /** The size of its files, whatever its manifest says. */
  long bytes() throws IOException {
    return pieces().stream().mapToLong(piece -> piece.toFile().length()).sum();
  }

  private List<Path> pieces() throws IOException {
    List<Path> pieces = new ArrayList<>();
    try (DirectoryStream<Path> files =
        Files.newDirectoryStream(directory, "*." + STEM + id + ".log")) {
      files.forEach(pieces::add);
    }
    return pieces;
  }
}
