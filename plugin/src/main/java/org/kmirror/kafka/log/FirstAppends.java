package org.kmirror.kafka.log;

import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Result;
import org.kmirror.kafka.TopicIds;
import org.kmirror.kafka.controller.MarkUsed;

/**
 * Has each blank partition marked as used before its first batch is stored. Those that come while
 * one write is in flight share the next.
 */
final class FirstAppends {
  private static final CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);

  private final ClusterMetadata metadata;
  private Map<UUID, BitSet> waiting = new HashMap<>();
  // The write that will take `waiting`, or else the last one.
  private CompletableFuture<Void> write = DONE;

  FirstAppends(ClusterMetadata metadata) {
    this.metadata = metadata;
  }

  CompletableFuture<Void> beforeAppend(MirrorPartition partition) {
    boolean hasBatches = partition.unifiedLog().filter(log -> !log.isEmpty()).isPresent();
    return hasBatches || !partition.origin.isBlank()
        ? DONE
        : add(TopicIds.toEngine(partition.topicId), partition.partitionId());
  }

  private synchronized CompletableFuture<Void> add(UUID topicId, int partition) {
    boolean first = waiting.isEmpty();
    waiting.computeIfAbsent(topicId, id -> new BitSet()).set(partition);
    if (first) {
      write =
          write
              .handle((done, failure) -> take())
              .thenCompose(metadata::perform)
              .thenAccept(FirstAppends::check);
    }
    return write;
  }

  private synchronized List<MarkUsed> take() {
    Map<UUID, BitSet> taken = waiting;
    waiting = new HashMap<>();
    return taken.entrySet().stream().map(e -> new MarkUsed(e.getKey(), e.getValue())).toList();
  }

  private static void check(List<Result<Void>> results) {
    for (Result<Void> result : results) {
      if (result.error() != null) {
        throw new HostException(
            Kind.RETRIABLE, "cannot note a first append: " + result.error().getMessage());
      }
    }
  }
}
