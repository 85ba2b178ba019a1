package org.kmirror.kafka.broker;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.image.MetadataImage;

/** The cluster's metadata, as far as the engine has been told of it. Safe from any thread. */
final class View {
  private final NavigableMap<Long, CompletableFuture<Void>> waiting = new TreeMap<>();
  private volatile MetadataImage image = MetadataImage.EMPTY;
  private long toldOffset = -1;

  MetadataImage image() {
    return image;
  }

  Map<String, String> settings(ConfigResource resource) {
    return image.configs().configMapForResource(resource);
  }

  /** Completes once the engine has been told of the metadata log up to this offset. */
  synchronized CompletableFuture<Void> reached(long offset) {
    return offset <= toldOffset
        ? CompletableFuture.completedFuture(null)
        : waiting.computeIfAbsent(offset, unused -> new CompletableFuture<>()).copy();
  }

  /** Shows the image, runs what tells the engine of it, and only then wakes those who wait. */
  void advance(MetadataImage next, Runnable tellEngine) {
    image = next;
    tellEngine.run();
    List<CompletableFuture<Void>> due;
    synchronized (this) {
      toldOffset = next.offset();
      Map<Long, CompletableFuture<Void>> head = waiting.headMap(toldOffset, true);
      due = new ArrayList<>(head.values());
      head.clear();
    }
    due.forEach(waiter -> waiter.complete(null));
  }
}
