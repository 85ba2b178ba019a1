package org.kmirror.kafka.log;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.kafka.server.replica.Replica;
import org.apache.kafka.server.replica.ReplicaState;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import scala.Option;

/**
 * Keeps a mirror from outrunning its in-sync followers. One that does not reach the leader's end
 * within {@code replica.lag.time.max.ms} leaves the ISR, however hard it works, and a long copy
 * would so leave the leader alone with it.
 */
final class Pace {
  // Both are fractions of that time. A follower stays in sync if it is at least a thirtieth as fast
  // as the mirror. One that has fallen silent soon holds up nothing.
  private static final int BEHIND_FRACTION = 30;
  private static final int SILENT_FRACTION = 10;

  private Pace() {}

  /** Completes when the next append may go ahead. */
  static CompletableFuture<?> pause(MirrorPartition partition, Executor executor) {
    long end = partition.unifiedLog().map(UnifiedLog::logEndOffset).orElse(0L);
    if (behind(partition, end).isEmpty()) {
      return CallQueue.NO_PAUSE;
    }
    Duration longest = Duration.ofMillis(partition.replicaLagTimeMaxMs() / SILENT_FRACTION);
    return partition.followers().await(end, () -> behind(partition, end), longest, executor);
  }

  private static List<Integer> behind(MirrorPartition partition, long end) {
    long now = System.currentTimeMillis();
    long lagMax = partition.replicaLagTimeMaxMs();
    List<Integer> behind = new ArrayList<>();
    for (int id : partition.partitionState().maximalIsr()) {
      Option<Replica> follower = partition.getReplica(id);
      if (follower.isDefined()) {
        ReplicaState state = follower.get().stateSnapshot();
        if (!state.isCaughtUp(end, now, lagMax / BEHIND_FRACTION)
            && now - state.lastFetchTimeMs() < lagMax / SILENT_FRACTION) {
          behind.add(id);
        }
      }
    }
    return behind;
  }
}
