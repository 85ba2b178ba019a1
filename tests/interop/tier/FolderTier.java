import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.server.log.remote.storage.LogSegmentData;
import org.apache.kafka.server.log.remote.storage.RemoteLogSegmentMetadata;
import org.apache.kafka.server.log.remote.storage.RemoteResourceNotFoundException;
import org.apache.kafka.server.log.remote.storage.RemoteStorageException;
import org.apache.kafka.server.log.remote.storage.RemoteStorageManager;

/**
 * A remote tier in the folder rsm.config.dir. Kafka 4.4's jar of tests no longer has one.
 *
 * <p>With rsm.config.read.delay.ms, each read takes that long, and says how many are under way.
 */
public final class FolderTier implements RemoteStorageManager {
  private static final String LOG = "log";

  private final AtomicInteger readers = new AtomicInteger();
  private Path root;
  private long readDelayMs;

  @Override
  public void configure(Map<String, ?> settings) {
    root = Path.of(settings.get("dir").toString());
    readDelayMs = Long.parseLong(Objects.toString(settings.get("read.delay.ms"), "0"));
  }

  @Override
  public Optional<RemoteLogSegmentMetadata.CustomMetadata> copyLogSegmentData(
      RemoteLogSegmentMetadata segment, LogSegmentData data) throws RemoteStorageException {
    try {
      Path folder = Files.createDirectories(folderOf(segment));
      Files.copy(data.logSegment(), folder.resolve(LOG));
      Files.copy(data.offsetIndex(), folder.resolve(IndexType.OFFSET.name()));
      Files.copy(data.timeIndex(), folder.resolve(IndexType.TIMESTAMP.name()));
      Files.copy(data.producerSnapshotIndex(), folder.resolve(IndexType.PRODUCER_SNAPSHOT.name()));
      if (data.transactionIndex().isPresent()) {
        Files.copy(data.transactionIndex().get(), folder.resolve(IndexType.TRANSACTION.name()));
      }
      byte[] epochs = Utils.toArray(data.leaderEpochIndex());
      Files.write(folder.resolve(IndexType.LEADER_EPOCH.name()), epochs);
      return Optional.empty();
    } catch (IOException e) {
      throw new RemoteStorageException(e);
    }
  }

  @Override
  public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int first)
      throws RemoteStorageException {
    return fetchLogSegment(segment, first, segment.segmentSizeInBytes() - 1);
  }

  @Override
  public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int first, int last)
      throws RemoteStorageException {
    if (readDelayMs > 0) {
      System.err.println("Remote reads under way: " + readers.incrementAndGet());
      Utils.sleep(readDelayMs);
      readers.decrementAndGet();
    }
    return new ByteArrayInputStream(read(segment, LOG), first, last - first + 1);
  }

  @Override
  public InputStream fetchIndex(RemoteLogSegmentMetadata segment, IndexType type)
      throws RemoteStorageException {
    return new ByteArrayInputStream(read(segment, type.name()));
  }

  @Override
  public void deleteLogSegmentData(RemoteLogSegmentMetadata segment) throws RemoteStorageException {
    try {
      Utils.delete(folderOf(segment).toFile());
    } catch (IOException e) {
      throw new RemoteStorageException(e);
    }
  }

  @Override
  public void close() {}

  private byte[] read(RemoteLogSegmentMetadata segment, String name) throws RemoteStorageException {
    try {
      return Files.readAllBytes(folderOf(segment).resolve(name));
    } catch (NoSuchFileException e) {
      throw new RemoteResourceNotFoundException(e);
    } catch (IOException e) {
      throw new RemoteStorageException(e);
    }
  }

  private Path folderOf(RemoteLogSegmentMetadata segment) {
    return root.resolve(segment.remoteLogSegmentId().id().toString());
  }
}
