package org.kmirror.kafka.log;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import kafka.server.BrokerServer;
import org.apache.kafka.common.errors.KafkaStorageException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The resets whose segments Kafka would still replay after a crash.
 *
 * <p>To end a segment takes several syncs, which for all replicas would be most of a failover. Only
 * Kafka without the plug-in needs it, so it waits until the resets have stopped coming, or one
 * of their topics has left its mirror.
 */
final class UnfinishedResets {
  private static final Logger LOG = LoggerFactory.getLogger(UnfinishedResets.class);
  private static final long LULL_MS = 2000;
  private static final long POLL_MS = 100;

  private final BrokerServer broker;
  private final Queue<Reset> resets = new ConcurrentLinkedQueue<>();
  private long lastAddedNanos;
  private boolean scheduled;

  private record Reset(ReplicaResets replica, long end) {}

  UnfinishedResets(BrokerServer broker) {
    this.broker = broker;
  }

  synchronized void add(ReplicaResets replica, long end) {
    resets.add(new Reset(replica, end));
    lastAddedNanos = System.nanoTime();
    if (!scheduled) {
      lookLater();
    }
  }

  void finishAll() {
    for (Reset next = resets.poll(); next != null; next = resets.poll()) {
      try {
        next.replica.finish(next.end);
      } catch (KafkaStorageException e) {
        LOG.warn("Cannot end a segment of {}", next.replica.partition().topicPartition(), e);
      }
    }
  }

  private void lookLater() {
    scheduled = true;
    broker.kafkaScheduler().scheduleOnce("kmirror-reset", this::look, POLL_MS);
  }

  private void look() {
    boolean released = resets.stream().anyMatch(it -> !it.replica.partition().gate.isInMirror());
    synchronized (this) {
      long quietMs = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - lastAddedNanos);
      if (!released && quietMs < LULL_MS) {
        lookLater();
        return;
      }
      scheduled = false;
    }
    finishAll();
  }
}
