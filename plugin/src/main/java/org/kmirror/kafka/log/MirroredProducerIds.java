package org.kmirror.kafka.log;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.kafka.append.Batches;
import org.kmirror.kafka.controller.AvoidProducerIds;
import org.kmirror.kafka.state.StoredProducerIds;

/**
 * Keeps the cluster from giving out a producer id that a mirrored batch carries. Kafka without the
 * plug-in ignores a reset, and would drop such a producer's writes as duplicates.
 *
 * <p>Ids are noted as they arrive. At a stop only the whole log could tell them, since Kafka
 * forgets idle producers, and a new replica brings them back.
 */
final class MirroredProducerIds {
  private static final CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);

  private final ClusterMetadata metadata;
  // The write in flight, which usually serves every partition. It gives false if it is unsupported.
  private CompletableFuture<Boolean> writing = CompletableFuture.completedFuture(true);

  MirroredProducerIds(ClusterMetadata metadata) {
    this.metadata = metadata;
  }

  /** Completes once their ids are noted, and for a reset, once the cluster's have moved. */
  CompletableFuture<Void> beforeAppend(ByteBuffer batches) {
    long highest = -1;
    boolean resets = false;
    for (Batches batch = new Batches(batches); batch.next(); ) {
      resets |= batch.isReset();
      if (batch.producerId() <= StoredProducerIds.ID_MAX) {
        highest = Math.max(highest, batch.producerId());
      }
    }
    return ensure(new AvoidProducerIds(highest, resets));
  }

  private CompletableFuture<Void> ensure(AvoidProducerIds wanted) {
    StoredProducerIds stored = StoredProducerIds.of(metadata.image());
    boolean holds =
        wanted.highest() < stored.ceiling()
            && !(wanted.move() && stored.floor() < stored.ceiling());
    // Mirrors go on under a controller that has yet to be upgraded. It makes the first move then.
    if (holds || stored.equals(StoredProducerIds.NONE)) {
      return DONE;
    }
    return write(wanted).thenCompose(supported -> supported ? ensure(wanted) : DONE);
  }

  private synchronized CompletableFuture<Boolean> write(AvoidProducerIds wanted) {
    if (writing.isDone()) {
      writing = metadata.perform(List.of(wanted)).thenApply(all -> judge(all.get(0).error()));
    }
    return writing;
  }

  private static boolean judge(HostException error) {
    if (error != null && error.kind() != Kind.UNSUPPORTED) {
      throw new HostException(Kind.RETRIABLE, "cannot note producer ids: " + error.getMessage());
    }
    return error == null;
  }
}
