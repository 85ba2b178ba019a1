package org.kmirror.kafka.tier;

import java.util.Iterator;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.errors.ReplicaNotAvailableException;
import org.apache.kafka.common.internals.Plugin;
import org.apache.kafka.server.log.remote.metadata.storage.BrokerReadyCallback;
import org.apache.kafka.server.log.remote.metadata.storage.ClassLoaderAwareRemoteLogMetadataManager;
import org.apache.kafka.server.log.remote.storage.RemoteLogManager;
import org.apache.kafka.server.log.remote.storage.RemoteLogMetadataManager;
import org.apache.kafka.server.log.remote.storage.RemoteLogSegmentMetadata;
import org.apache.kafka.server.log.remote.storage.RemoteStorageException;
import org.kmirror.kafka.Internals;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Passes each upload and each round of remote retention through a {@link ReplicaTier}. */
public final class TierHooks {
  private static final Logger LOG = LoggerFactory.getLogger(TierHooks.class);
  private static final String MANAGER = RemoteLogManager.class.getName();

  private static final Internals.Field<Plugin<RemoteLogMetadataManager>> METADATA =
      Internals.field(RemoteLogManager.class, "remoteLogMetadataManagerPlugin", Plugin.class);
  private static final Internals.Field<Object> INSTANCE =
      Internals.field(Plugin.class, "instance", Object.class);
  private static final Internals.Field<Object> COPIERS =
      Internals.field(RemoteLogManager.class, "rlmCopyThreadPool", Object.class);
  private static final Internals.Field<Object> EXPIRERS =
      Internals.field(RemoteLogManager.class, "rlmExpirationThreadPool", Object.class);
  private static final Internals.Field<ScheduledThreadPoolExecutor> THREADS =
      Internals.field(COPIERS.type(), "scheduledThreadPool", ScheduledThreadPoolExecutor.class);
  private static final Internals.Field<TopicIdPartition> PARTITION =
      Internals.field(
          Internals.type(MANAGER + "$RLMTask"), "topicIdPartition", TopicIdPartition.class);

  private TierHooks() {}

  /** Finds a replica that this broker has online. It takes no lock. */
  public interface Replicas extends Function<TopicIdPartition, Optional<ReplicaTier>> {}

  /** What runs in place of one of Kafka's periodic tasks. */
  private interface Substitute {
    void run(ReplicaTier replica, Runnable task, Executor threads);
  }

  /** Takes a manager that has yet to hear of a partition. */
  public static void installIn(RemoteLogManager manager, Replicas replicas) {
    Plugin<RemoteLogMetadataManager> plugin = METADATA.get(manager);
    INSTANCE.set(plugin, new Metadata(plugin.get(), replicas));
    replaceThreads(COPIERS.get(manager), replicas, ReplicaTier::upload);
    replaceThreads(EXPIRERS.get(manager), replicas, (it, task, threads) -> it.expire(task));
  }

  private static void replaceThreads(Object pool, Replicas replicas, Substitute substitute) {
    ScheduledThreadPoolExecutor unused = THREADS.get(pool);
    THREADS.set(pool, new Threads(unused, replicas, substitute));
    unused.shutdown();
  }

  private static final class Threads extends ScheduledThreadPoolExecutor {
    private final Replicas replicas;
    private final Substitute substitute;

    Threads(ScheduledThreadPoolExecutor like, Replicas replicas, Substitute substitute) {
      super(like.getCorePoolSize(), like.getThreadFactory());
      this.replicas = replicas;
      this.substitute = substitute;
      setRemoveOnCancelPolicy(true);
      setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
    }

    @Override
    public ScheduledFuture<?> scheduleWithFixedDelay(
        Runnable task, long first, long delay, TimeUnit unit) {
      return super.scheduleWithFixedDelay(() -> runOnce(task), first, delay, unit);
    }

    // An exception would end the schedule.
    private void runOnce(Runnable task) {
      try {
        replicas.apply(PARTITION.get(task)).ifPresent(it -> substitute.run(it, task, this));
      } catch (RuntimeException e) {
        LOG.warn("{} failed, and will run again", task, e);
      }
    }
  }

  /** The superclass only serves to pass on every other call. */
  private static final class Metadata extends ClassLoaderAwareRemoteLogMetadataManager
      implements BrokerReadyCallback {
    private final RemoteLogMetadataManager kafka;
    private final Replicas replicas;

    Metadata(RemoteLogMetadataManager kafka, Replicas replicas) {
      super(kafka, kafka.getClass().getClassLoader());
      this.kafka = kafka;
      this.replicas = replicas;
    }

    @Override
    public void onBrokerReady() {
      if (kafka instanceof BrokerReadyCallback waiting) {
        waiting.onBrokerReady();
      }
    }

    /** Each upload begins with this. Kafka takes a retriable error for no failure. */
    @Override
    public CompletableFuture<Void> addRemoteLogSegmentMetadata(RemoteLogSegmentMetadata segment)
        throws RemoteStorageException {
      if (replicas.apply(segment.topicIdPartition()).filter(it -> it.admit(segment)).isEmpty()) {
        throw new ReplicaNotAvailableException("the mirror may still truncate this segment");
      }
      return super.addRemoteLogSegmentMetadata(segment);
    }

    /**
     * Kafka's answer counts deleted segments too. A mirror can fill the same offsets again, in the
     * same epoch and under the same topic id. Kafka would take those batches for uploaded, and
     * delete the only copy. That danger outlasts the mirror, so this serves every topic.
     */
    @Override
    public Optional<Long> highestOffsetForEpoch(TopicIdPartition partition, int epoch)
        throws RemoteStorageException {
      long end = 0;
      Iterator<RemoteLogSegmentMetadata> segments = listRemoteLogSegments(partition, epoch);
      while (segments.hasNext()) {
        RemoteLogSegmentMetadata segment = segments.next();
        if (RemoteLog.isReadable(segment)) {
          Map.Entry<Integer, Long> next = segment.segmentLeaderEpochs().higherEntry(epoch);
          end = Math.max(end, next == null ? segment.endOffset() + 1 : next.getValue());
        }
      }
      return end == 0 ? Optional.empty() : Optional.of(end - 1);
    }
  }
}
