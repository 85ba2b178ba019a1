package org.kmirror.kafka.disks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import kafka.server.BrokerServer;
import org.apache.kafka.storage.internals.log.LogDirFailureChannel;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.slf4j.LoggerFactory;

/** A broker's {@code log.dirs}, of which any but the last may fail while it goes on. */
public record Disks(BrokerServer broker) {
  /** Work in one log directory. */
  public interface Task {
    /** What it throws takes that directory offline. */
    void run(Path directory) throws IOException;
  }

  /** In the order of the setting, and spelled as Kafka does. */
  public List<Path> online() {
    return all().stream().filter(this::isOnline).toList();
  }

  /** Those that have failed, at this start or since. */
  public List<Path> offline() {
    return all().stream().filter(Predicate.not(this::isOnline)).toList();
  }

  /** Where the metadata log is. The broker does not outlive it. It may be none of the others. */
  public Path ofMetadata() {
    return Path.of(broker.config().metadataLogDir()).toAbsolutePath();
  }

  /** One that the broker does not outlive: its only log directory, or else the metadata's. */
  public Path lasting() {
    return all().size() == 1 ? all().get(0) : ofMetadata();
  }

  /** What the broker may still write in those that are online. A file system counts once. */
  public long freeBytes() {
    Set<Object> devices = new HashSet<>();
    long total = 0;
    for (Path directory : online()) {
      try {
        // By device, since each bind mount of a file system is a FileStore of its own.
        if (devices.add(Files.getAttribute(directory, "unix:dev"))) {
          long bytes = Files.getFileStore(directory).getUsableSpace();
          // A network volume that grows on demand claims 8 EiB, which may overflow.
          total += Math.min(bytes < 0 ? Long.MAX_VALUE : bytes, Long.MAX_VALUE - total);
        }
      } catch (IOException e) {
        throw new HostException(
            Kind.FAILED, "cannot measure the free space of " + directory + ": " + e, e);
      }
    }
    return total;
  }

  /** Runs the task in each that is online. The caller must hold no partition's lock. */
  public void inEach(Task task) {
    for (Path directory : online()) {
      try {
        task.run(directory);
      } catch (IOException e) {
        LoggerFactory.getLogger(Disks.class).error("Cannot use the log directory " + directory, e);
        // Not through the failure channel, which Kafka reads only once it has loaded its logs.
        broker.replicaManager().handleLogDirFailure(directory.toString(), true);
      }
    }
  }

  /** True as soon as a failure is reported, while Kafka may still count it as online. */
  boolean hasFailed(Path directory) {
    return !isOnline(directory) || failures().hasOfflineLogDir(directory.toString());
  }

  LogDirFailureChannel failures() {
    return broker.logDirFailureChannel();
  }

  private List<Path> all() {
    return broker.config().logDirs().stream().map(name -> Path.of(name).toAbsolutePath()).toList();
  }

  private boolean isOnline(Path directory) {
    return broker.logManager().isLogDirOnline(directory.toString());
  }
}
