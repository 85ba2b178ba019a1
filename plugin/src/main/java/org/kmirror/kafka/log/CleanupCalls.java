package org.kmirror.kafka.log;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.TopicIdPartition;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.LogStore.CleanupExtent;
import org.kmirror.kafka.Futures;
import org.kmirror.kafka.MirrorTopics;
import org.kmirror.kafka.log.CleanupService.Order;
import org.kmirror.kafka.log.ReplicaCleanup.Extent;
import org.kmirror.kafka.log.ReplicaCleanup.Grant;

/** Passes a leader's grants and holds to every assigned replica, its own included, in batches. */
final class CleanupCalls {
  private static final long GATHER_MS = 20;
  private static final long HOLD_SECONDS = 5;
  // A plug-in that does not know the call cleans as it likes.
  private static final Extent UNKNOWN = new Extent(0, ReplicaCleanup.NO_LIMIT, 0);

  private record Waiting(Order order, CompletableFuture<Optional<Extent>> answer) {}

  private final LogSide.Brokers brokers;
  private final MirrorTopics topics;
  private final Executor soon;
  private final AtomicLong sequence = new AtomicLong();
  private final Map<Integer, Outbox> outboxes = new ConcurrentHashMap<>();

  CleanupCalls(LogSide.Brokers brokers, MirrorTopics topics, Executor executor) {
    this.brokers = brokers;
    this.topics = topics;
    soon = CompletableFuture.delayedExecutor(GATHER_MS, TimeUnit.MILLISECONDS, executor);
  }

  /** A follower that misses this compacts nothing more until the next. */
  void allow(MirrorPartition partition, long end) {
    send(partition, end, false);
  }

  /** It never fails: a replica that does not answer in time is awaited. */
  CompletableFuture<CleanupExtent> hold(MirrorPartition partition, long logEnd) {
    Map<Integer, CompletableFuture<Optional<Extent>>> answers = send(partition, 0, true);
    answers.replaceAll(
        (broker, answer) ->
            answer.copy().completeOnTimeout(Optional.empty(), HOLD_SECONDS, TimeUnit.SECONDS));
    return Futures.all(List.copyOf(answers.values()))
        .thenApply(all -> furthest(partition, answers, logEnd));
  }

  private Map<Integer, CompletableFuture<Optional<Extent>>> send(
      MirrorPartition partition, long end, boolean holds) {
    Grant grant = new Grant(partition.getLeaderEpoch(), sequence.incrementAndGet(), end);
    partition.cleanup.take(grant);
    TopicIdPartition id = new TopicIdPartition(partition.topicId, partition.topicPartition());
    Order order = new Order(id, grant, holds);
    Map<Integer, CompletableFuture<Optional<Extent>>> answers = new TreeMap<>();
    for (int broker : partition.assignmentState().replicas()) {
      answers.put(broker, outboxes.computeIfAbsent(broker, Outbox::new).add(order));
    }
    return answers;
  }

  private static CleanupExtent furthest(
      MirrorPartition partition,
      Map<Integer, CompletableFuture<Optional<Extent>>> answers,
      long logEnd) {
    long start = 0;
    long compactedEnd = 0;
    long remoteEnd = 0;
    List<Integer> awaited = new ArrayList<>();
    for (int broker : answers.keySet()) {
      Optional<Extent> answer = answers.get(broker).join();
      if (answer.isEmpty()) {
        awaited.add(broker);
        continue;
      }
      long end = answer.get().compactedEnd();
      start = Math.max(start, answer.get().start());
      compactedEnd = Math.max(compactedEnd, end == ReplicaCleanup.NO_LIMIT ? logEnd : end);
      remoteEnd = Math.max(remoteEnd, answer.get().remoteEnd());
    }
    partition.tier.held(remoteEnd);
    return new CleanupExtent(start, compactedEnd, awaited);
  }

  /** The orders for one broker: at most one call in flight, and one order for each partition. */
  private final class Outbox {
    private final int broker;
    private final Map<TopicIdPartition, Waiting> waiting = new LinkedHashMap<>();
    private boolean sending;

    Outbox(int broker) {
      this.broker = broker;
    }

    synchronized CompletableFuture<Optional<Extent>> add(Order order) {
      Waiting earlier = waiting.get(order.partition());
      boolean holds = order.holds() || earlier != null && earlier.order.holds();
      Waiting next =
          new Waiting(
              new Order(order.partition(), order.grant(), holds),
              earlier == null ? new CompletableFuture<>() : earlier.answer);
      waiting.put(order.partition(), next);
      if (!sending) {
        sendSoon();
      }
      return next.answer;
    }

    private synchronized void sendSoon() {
      sending = !waiting.isEmpty();
      if (sending) {
        soon.execute(this::sendBatch);
      }
    }

    private synchronized List<Waiting> takeBatch() {
      List<Waiting> batch = new ArrayList<>();
      Iterator<Waiting> next = waiting.values().iterator();
      while (next.hasNext() && batch.size() < CleanupService.ORDERS_MAX) {
        batch.add(next.next());
        next.remove();
      }
      return batch;
    }

    private void sendBatch() {
      List<Waiting> batch = takeBatch();
      CompletableFuture.completedFuture(batch.stream().map(Waiting::order).toList())
          .thenApply(orders -> CleanupService.request(topics.catalog().version(), orders))
          .thenCompose(request -> brokers.call(broker, request))
          .thenApply(CleanupService::reply)
          .whenComplete(
              (extents, failure) -> {
                answer(batch, extents, failure);
                sendSoon();
              });
    }

    private void answer(List<Waiting> batch, List<Optional<Extent>> extents, Throwable failure) {
      boolean answered = failure == null && extents.size() == batch.size();
      boolean older = failure != null && HostException.from(failure).kind() == Kind.UNSUPPORTED;
      Optional<Extent> otherwise = older ? Optional.of(UNKNOWN) : Optional.empty();
      for (int i = 0; i < batch.size(); i++) {
        batch.get(i).answer.complete(answered ? extents.get(i) : otherwise);
      }
    }
  }
}
