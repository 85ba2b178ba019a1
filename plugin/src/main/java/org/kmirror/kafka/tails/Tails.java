package org.kmirror.kafka.tails;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.LogStore.PreservedTail;
import org.kmirror.engine.PartitionId;
import org.kmirror.kafka.disks.Disks;

/** A broker's tails. Each stays on the disk on which its log was, since links cross no disks. */
public final class Tails {
  private final Disks disks;
  private final Map<Path, TailStore> stores = new HashMap<>();

  /** Finishes what a crash interrupted. Must be made before Kafka loads its logs. */
  public Tails(Disks disks) {
    this.disks = disks;
    AtomicLong lastId = new AtomicLong();
    disks.inEach(directory -> stores.put(directory, new TailStore(directory, lastId)));
  }

  /** Those in the same log directory. */
  public TailStore beside(UnifiedLog log) {
    return stores.get(Path.of(log.parentDir()));
  }

  /** Oldest first. It fails while a disk is offline, or an export would pass for a whole one. */
  public List<PreservedTail> list() throws IOException {
    List<PreservedTail> tails = new ArrayList<>();
    for (Path directory : disks.online()) {
      tails.addAll(stores.get(directory).list());
    }
    checkAllOnline();
    tails.sort(Comparator.comparingLong(PreservedTail::id));
    return tails;
  }

  /** The store of that tail. The caller's rights are for that partition, so no other's counts. */
  public TailStore holding(PartitionId partition, long id) throws IOException {
    for (Path directory : disks.online()) {
      if (stores.get(directory).holds(partition, id)) {
        return stores.get(directory);
      }
    }
    checkAllOnline();
    throw new HostException(
        Kind.NOT_FOUND, "this broker holds no backup " + id + " of " + partition);
  }

  private void checkAllOnline() {
    List<Path> offline = disks.offline();
    if (!offline.isEmpty()) {
      throw new HostException(
          Kind.FAILED,
          "backups may be in "
              + offline.get(0)
              + ", which is offline on broker "
              + disks.broker().config().nodeId()
              + "; repair it or take it out of log.dirs, and restart that broker");
    }
  }
}
