package org.kmirror.kafka.sync;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import kafka.server.BrokerServer;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.image.MetadataImage;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Result;
import org.kmirror.engine.SyncTarget;
import org.kmirror.engine.Values;
import org.kmirror.kafka.Daemons;
import org.kmirror.kafka.disks.Disks;

/** One broker's {@link SyncTarget}, which also makes other brokers' writes to its groups. */
public final class KafkaSyncTarget implements SyncTarget, AutoCloseable {
  private static final long IMAGE_PAUSE_MS = 10;
  private static final ThreadFactory THREADS = Daemons.named("kmirror-sync");

  private final BrokerServer broker;
  private final Peers peers;
  private final GroupRouter router;
  private final ClusterReads reads;
  private final Fence fence;
  // One thread, so that the writes of group offsets leave in the order of the calls.
  private final ExecutorService groupCalls = Executors.newSingleThreadExecutor(THREADS);
  // Each broker, and each mirror that is synced here, keeps about one of these busy.
  private final ExecutorService workers = Executors.newCachedThreadPool(THREADS);

  /** The broker need not have started yet. */
  public KafkaSyncTarget(BrokerServer broker, Peers peers) {
    this.broker = broker;
    this.peers = peers;
    router = new GroupRouter(broker, peers);
    reads = new ClusterReads(broker, peers);
    fence = new Fence(broker);
  }

  /** Answers {@link Peers#callBroker}, whose sender must be a broker. It does not block. */
  public CompletableFuture<byte[]> serve(byte[] bytes) {
    return onWorker(
        () -> {
          Messages.Request request = Messages.decode(bytes);
          if (request instanceof Messages.Commits commits) {
            return Messages.encodeReply(new GroupCommits(broker, fence).store(commits));
          }
          if (request instanceof Messages.Clamps clamps) {
            return Messages.encodeReply(new GroupClamps(broker, fence, clamps).run());
          }
          if (request instanceof Messages.Touches touches) {
            return Messages.encodeReply(new GroupTouches(broker, fence, touches).run());
          }
          if (request instanceof Messages.Listing listing) {
            return Messages.encodeReply(
                new GroupListing(broker, listing).run(), (out, all) -> out.list(all, Values::put));
          }
          if (request instanceof Messages.Inventory inventory) {
            return Values.put(new Encoder(), new BrokerInventory(broker).take(inventory)).toBytes();
          }
          if (request instanceof Messages.HasTier) {
            return new Encoder().flag(broker.remoteLogManagerOpt().isDefined()).toBytes();
          }
          throw Messages.unserved();
        });
  }

  @Override
  public CompletableFuture<List<Result<List<Group>>>> commitGroupOffsets(
      List<GroupCommit> commits) {
    return run(groupCalls, () -> router.commit(commits));
  }

  @Override
  public CompletableFuture<List<Result<List<StoredOffset>>>> listGroupOffsets(
      List<OffsetsQuery> queries) {
    return onWorker(() -> reads.offsets(queries));
  }

  @Override
  public CompletableFuture<List<Result<List<Group>>>> clampGroupOffsets(List<GroupClamp> clamps) {
    return run(groupCalls, () -> router.clamp(clamps));
  }

  @Override
  public CompletableFuture<List<Result<Map<String, String>>>> describeTopicConfigs(
      List<String> topics) {
    MetadataImage image = broker.metadataCache().currentImage();
    return onWorker(() -> topics.stream().map(topic -> configOf(image, topic)).toList());
  }

  @Override
  public CompletableFuture<List<Result<Void>>> alterTopicConfigs(List<ConfigChange> changes) {
    return alterConfigs(ConfigResource.Type.TOPIC, changes);
  }

  @Override
  public CompletableFuture<List<Result<Map<String, String>>>> checkTopics(
      List<TopicProposal> topics) {
    return onWorker(
        () ->
            refuseEarlyTiering(
                topics, askController(topics, Messages.Proposals::new, Decoder::settings)));
  }

  @Override
  public CompletableFuture<List<Result<Map<String, String>>>> describeGroupConfigs(
      List<String> groups) {
    MetadataImage image = broker.metadataCache().currentImage();
    return onWorker(
        () ->
            groups.stream()
                .map(group -> new ConfigResource(ConfigResource.Type.GROUP, group))
                .map(group -> Result.of(image.configs().configMapForResource(group)))
                .toList());
  }

  @Override
  public CompletableFuture<List<Result<Void>>> alterGroupConfigs(List<ConfigChange> changes) {
    return alterConfigs(ConfigResource.Type.GROUP, changes);
  }

  @Override
  public CompletableFuture<Resources> describeResources() {
    return onWorker(reads::resources);
  }

  @Override
  public CompletableFuture<Map<String, String>> describeTopicDefaults() {
    return onWorker(() -> TopicDefaults.of(broker.config()));
  }

  @Override
  public CompletableFuture<List<Acl>> describeAcls() {
    return onWorker(
        () -> {
          List<Acl> acls = new ArrayList<>();
          Acls.authorizer(broker.authorizerPlugin())
              .acls(AclBindingFilter.ANY)
              .forEach(binding -> acls.add(Acls.toEngine(binding)));
          return acls;
        });
  }

  @Override
  public CompletableFuture<Void> alterAcls(List<Acl> created, List<Acl> deleted) {
    return onWorker(
        () -> {
          List<Result<Void>> results = new ArrayList<>();
          results.addAll(tellController(created, acls -> new Messages.Acls(true, acls)));
          results.addAll(tellController(deleted, acls -> new Messages.Acls(false, acls)));
          throwFirstError(results);
          return null;
        });
  }

  @Override
  public CompletableFuture<List<Quota>> describeQuotas() {
    return onWorker(() -> Quotas.in(broker.metadataCache().currentImage()));
  }

  @Override
  public CompletableFuture<Void> alterQuotas(List<Quota> set, List<Quota> removed) {
    return onWorker(
        () -> {
          List<Result<Long>> results = new ArrayList<>();
          results.addAll(askController(set, it -> new Messages.Quotas(true, it), Decoder::int64));
          results.addAll(
              askController(removed, it -> new Messages.Quotas(false, it), Decoder::int64));
          results.stream()
              .filter(result -> result.error() == null)
              .mapToLong(Result::value)
              .max()
              .ifPresent(this::awaitImage);
          throwFirstError(results);
          return null;
        });
  }

  @Override
  public CompletableFuture<List<ScramUser>> describeScramUsers() {
    return onWorker(
        () -> {
          var credentials = broker.metadataCache().currentImage().scram().mechanisms();
          List<ScramUser> users = new ArrayList<>();
          for (var known : List.of(ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512)) {
            for (String name : credentials.getOrDefault(known, Map.of()).keySet()) {
              users.add(new ScramUser(name, known.type()));
            }
          }
          return users;
        });
  }

  @Override
  public CompletableFuture<Long> describeFreeSpace() {
    return onWorker(() -> new Disks(broker).freeBytes());
  }

  /** Takes no further calls. Those in flight end by their own time-outs. */
  @Override
  public void close() {
    groupCalls.shutdown();
    workers.shutdown();
  }

  private CompletableFuture<List<Result<Void>>> alterConfigs(
      ConfigResource.Type type, List<ConfigChange> changes) {
    return onWorker(() -> tellController(changes, some -> new Messages.Configs(type, some)));
  }

  private void awaitImage(long offset) {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(GroupRouter.REPLY_SECONDS);
    while (broker.metadataCache().currentImage().offset() < offset) {
      if (System.nanoTime() - deadline > 0) {
        throw new HostException(Kind.OUTCOME_UNKNOWN, "this broker lags behind the metadata log");
      }
      Utils.sleep(IMAGE_PAUSE_MS);
    }
  }

  private static <T> void throwFirstError(List<Result<T>> results) {
    for (Result<T> result : results) {
      if (result.error() != null) {
        throw result.error();
      }
    }
  }

  // The controller goes by its own settings alone, but a broker without a remote tier cannot hold a
  // tiered topic. So the sync waits for the end of the rolling restart that turns it on.
  private List<Result<Map<String, String>>> refuseEarlyTiering(
      List<TopicProposal> topics, List<Result<Map<String, String>>> refusals) {
    String key = TopicConfig.REMOTE_LOG_STORAGE_ENABLE_CONFIG;
    Predicate<TopicProposal> isTiered =
        topic -> Boolean.parseBoolean(topic.settings().getOrDefault(key, "").trim());
    Optional<String> lack =
        topics.stream().anyMatch(isTiered) ? reads.lackOfTier() : Optional.empty();
    for (int i = 0; i < topics.size() && lack.isPresent(); i++) {
      if (isTiered.test(topics.get(i)) && refusals.get(i).error() == null) {
        Map<String, String> refused = new TreeMap<>(refusals.get(i).value());
        refused.putIfAbsent(key, lack.get());
        refusals.set(i, Result.of(refused));
      }
    }
    return refusals;
  }

  private <T> List<Result<Void>> tellController(
      List<T> items, Function<List<T>, Messages.Request> request) {
    return askController(items, request, in -> in.list(0, Values::group)).stream()
        .map(result -> new Result<Void>(null, result.error()))
        .toList();
  }

  private <T, V> List<Result<V>> askController(
      List<T> items, Function<List<T>, Messages.Request> request, Function<Decoder, V> value) {
    List<Result<V>> results = new ArrayList<>();
    for (List<T> chunk : Messages.chunks(items, item -> item.toString().length())) {
      byte[] reply =
          Answers.await(
              peers.callController(Messages.encode(request.apply(chunk))), "the controller");
      results.addAll(Messages.decodeReply(reply, chunk.size(), value));
    }
    return results;
  }

  private static Result<Map<String, String>> configOf(MetadataImage image, String topic) {
    if (image.topics().getTopic(topic) == null) {
      return Result.failure(new HostException(Kind.RETRIABLE, "there is no local topic " + topic));
    }
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    return Result.of(image.configs().configMapForResource(resource));
  }

  private <T> CompletableFuture<T> onWorker(Supplier<T> call) {
    return run(workers, call);
  }

  private static <T> CompletableFuture<T> run(ExecutorService executor, Supplier<T> call) {
    try {
      return CompletableFuture.supplyAsync(call, executor);
    } catch (RejectedExecutionException e) {
      return CompletableFuture.failedFuture(
          new HostException(Kind.RETRIABLE, "the broker is shutting down"));
    }
  }
}
