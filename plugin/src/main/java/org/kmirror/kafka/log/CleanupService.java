package org.kmirror.kafka.log;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import kafka.server.ReplicaManager;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.storage.internals.log.LogCleanerManager;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.kafka.MirrorTopics;
import org.kmirror.kafka.TopicIds;
import org.kmirror.kafka.log.ReplicaCleanup.Extent;
import org.kmirror.kafka.log.ReplicaCleanup.Grant;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries out, on this broker's replicas, what their leaders send with {@link CleanupCalls}. */
final class CleanupService {
  static final int ORDERS_MAX = 10_000;

  private static final Logger LOG = LoggerFactory.getLogger(CleanupService.class);
  private static final int VERSION = 1;
  private static final long CATALOG_POLL_MS = 10;
  private static final int CATALOG_POLLS_MAX = 200;

  /** A grant for one replica. With {@code holds}, it also ends its cleanup and tells how far. */
  record Order(TopicIdPartition partition, Grant grant, boolean holds) {}

  private final ReplicaManager replicas;
  private final MirrorTopics topics;
  private final LogCleanerManager cleaner;
  private final Executor executor;

  CleanupService(
      ReplicaManager replicas, MirrorTopics topics, LogCleanerManager cleaner, Executor executor) {
    this.replicas = replicas;
    this.topics = topics;
    this.cleaner = cleaner;
    this.executor = executor;
  }

  static byte[] request(long catalogVersion, List<Order> orders) {
    Encoder out = new Encoder().int32(VERSION).int64(catalogVersion);
    return out.list(orders, CleanupService::putOrder).toBytes();
  }

  /** An extent for each order that holds, unless that replica cannot answer yet. */
  static List<Optional<Extent>> reply(byte[] bytes) {
    return new Decoder(bytes, "a broker's reply about cleanup")
        .list(
            ORDERS_MAX,
            in ->
                in.flag()
                    ? Optional.of(new Extent(in.int64(), in.int64(), in.int64()))
                    : Optional.empty());
  }

  /** Answers a {@link #request}. It does not block. */
  CompletableFuture<byte[]> serve(byte[] request) {
    Decoder in = new Decoder(request, "a broker's call about cleanup").version(VERSION);
    long catalogVersion = in.int64();
    List<Order> orders = in.list(ORDERS_MAX, CleanupService::order);
    boolean holds = orders.stream().anyMatch(Order::holds);
    return catalogReaches(catalogVersion, holds ? CATALOG_POLLS_MAX : 0)
        .thenApplyAsync(current -> carryOut(orders, holds && current), executor);
  }

  private CompletableFuture<Boolean> catalogReaches(long version, int polls) {
    boolean reached = topics.catalog().version() >= version;
    if (reached || polls == 0) {
      return CompletableFuture.completedFuture(reached);
    }
    Executor later =
        CompletableFuture.delayedExecutor(CATALOG_POLL_MS, TimeUnit.MILLISECONDS, executor);
    return CompletableFuture.completedFuture(polls - 1)
        .thenComposeAsync(left -> catalogReaches(version, left), later);
  }

  private byte[] carryOut(List<Order> orders, boolean answers) {
    Map<TopicPartition, Long> checkpoints = answers ? cleaner.allCleanerCheckpoints() : Map.of();
    Encoder out = new Encoder().int32(orders.size());
    for (Order order : orders) {
      TopicPartition name = order.partition.topicPartition();
      Optional<MirrorPartition> replica = MirrorPartition.find(replicas, order.partition);
      replica.ifPresent(found -> found.cleanup.take(order.grant));
      Optional<Extent> extent =
          replica
              .filter(found -> answers && order.holds)
              .flatMap(found -> hold(found, order, checkpoints.getOrDefault(name, 0L)));
      out.flag(extent.isPresent());
      extent.ifPresent(it -> out.int64(it.start()).int64(it.compactedEnd()).int64(it.remoteEnd()));
    }
    return out.toBytes();
  }

  private static Optional<Extent> hold(MirrorPartition replica, Order order, long checkpoint) {
    try {
      return replica
          .unifiedLog()
          .flatMap(
              log ->
                  replica
                      .tier
                      .hold(log, order.grant.leaderEpoch())
                      .map(remoteEnd -> replica.cleanup.hold(log, checkpoint, remoteEnd)));
    } catch (KafkaException | HostException e) {
      LOG.warn("Cannot tell how far {} is cleaned: {}", replica.topicPartition(), e.toString());
      return Optional.empty();
    }
  }

  private static void putOrder(Encoder out, Order order) {
    out.uuid(TopicIds.toEngine(order.partition.topicId()));
    out.int32(order.partition.partition()).string(order.partition.topic());
    out.int32(order.grant.leaderEpoch()).int64(order.grant.sequence()).int64(order.grant.end());
    out.flag(order.holds);
  }

  private static Order order(Decoder in) {
    return new Order(
        new TopicIdPartition(TopicIds.toKafka(in.uuid()), in.int32(), in.string()),
        new Grant(in.int32(), in.int64(), in.int64()),
        in.flag());
  }
}
