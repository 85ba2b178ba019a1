package org.kmirror.kafka.broker;

import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import kafka.server.BrokerServer;
import kafka.server.KafkaConfig;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.network.ListenerName;
import org.apache.kafka.image.ClusterImage;
import org.apache.kafka.metadata.BrokerRegistration;
import org.apache.kafka.metadata.ControllerRegistration;
import org.apache.kafka.raft.RaftClient;
import org.kmirror.engine.Cluster;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Result;
import org.kmirror.kafka.Futures;
import org.kmirror.kafka.PlugInFeature;
import org.kmirror.kafka.rpc.Call;
import org.kmirror.kafka.rpc.NodeClient;

/** The cluster's other nodes: how to call them, and which have the plug-in. Thread-safe. */
final class Nodes implements Cluster {
  // An engine may take 30 s over a page of a verification.
  private static final Duration BROKER_TIMEOUT = Duration.ofSeconds(35);
  private static final Duration CONTROLLER_TIMEOUT = Duration.ofSeconds(15);

  /** A machine that loses power closes no connection, and Kafka misses it before we time out. */
  private record Pending(
      NodeClient client,
      Node node,
      Supplier<Optional<Node>> target,
      CompletableFuture<byte[]> reply) {
    void failIfGone() {
      if (!target.get().equals(Optional.of(node))) {
        reply.completeExceptionally(
            new HostException(Kind.OUTCOME_UNKNOWN, client.nameOf(node) + " did not answer"));
      }
    }
  }

  private final int self;
  private final Supplier<ClusterImage> cluster;
  private final KeyHandover keys;
  private final RaftClient<?> raft;
  private final NodeClient brokers;
  private final NodeClient controllers;
  // By incarnation, since a node may come back from a restart with or without the plug-in.
  private final Map<Uuid, Peer> peers = new ConcurrentHashMap<>();
  private final Set<Pending> pending = ConcurrentHashMap.newKeySet();

  Nodes(BrokerServer server, KeyHandover keys) {
    KafkaConfig config = server.config();
    this.self = config.nodeId();
    // What Kafka tells clients: it names a new broker before the engine is told of that image.
    this.cluster = () -> server.metadataCache().currentImage().cluster();
    this.keys = keys;
    raft = server.sharedServer().raftManager().client();
    brokers =
        NodeClient.open(
            server,
            "broker",
            config.interBrokerListenerName(),
            config.saslMechanismInterBrokerProtocol(),
            BROKER_TIMEOUT);
    controllers =
        NodeClient.open(
            server,
            "controller",
            new ListenerName(config.controllerListenerNames().get(0)),
            config.saslMechanismControllerProtocol(),
            CONTROLLER_TIMEOUT);
  }

  CompletableFuture<byte[]> callBroker(int id, Call call, byte[] body) {
    return call(brokers, () -> broker(id), call, body)
        .orElseGet(() -> unavailable("broker " + id + " is down"));
  }

  CompletableFuture<byte[]> callController(Call call, byte[] body) {
    return call(controllers, this::activeController, call, body)
        .orElseGet(() -> unavailable("the cluster has no active controller"));
  }

  @Override
  public CompletableFuture<List<Result<byte[]>>> callOtherEngines(byte[] request) {
    return Futures.all(
        cluster.get().brokers().keySet().stream()
            .filter(id -> id != self)
            .map(id -> Futures.settled(callBroker(id, Call.ENGINE, request)))
            .toList());
  }

  @Override
  public CompletableFuture<List<String>> findHazards() {
    return greetAll()
        .thenApply(done -> present().stream().flatMap(peer -> peer.hazard().stream()).toList());
  }

  /** Greets each node that has yet to show the plug-in, or lacks a key. It never fails. */
  CompletableFuture<?> greetAll() {
    return Futures.all(present().stream().map(Peer::greet).toList());
  }

  /** Greets the nodes that have come, and gives up on those that have gone. */
  void onImage() {
    pending.forEach(Pending::failIfGone);
    List<Peer> present = present();
    peers.values().retainAll(present);
    present.forEach(Peer::greetIfDue);
  }

  /** The brokers that can take on work, this one included, by id. */
  List<Integer> engines() {
    return cluster.get().brokers().values().stream()
        .filter(broker -> !broker.fenced() && !broker.inControlledShutdown())
        .filter(broker -> peer(broker).filter(Peer::isStock).isEmpty())
        .map(BrokerRegistration::id)
        .sorted()
        .toList();
  }

  void close() {
    brokers.close();
    controllers.close();
  }

  /** Empty if there is no such node now. */
  private Optional<CompletableFuture<byte[]>> call(
      NodeClient client, Supplier<Optional<Node>> target, Call call, byte[] body) {
    return target
        .get()
        .map(
            node -> {
              Pending sent = new Pending(client, node, target, client.call(node, call, body));
              pending.add(sent);
              return sent.reply().whenComplete((reply, failure) -> pending.remove(sent));
            });
  }

  /** The other brokers that are up, and the dedicated controllers that vote. */
  private List<Peer> present() {
    ClusterImage image = cluster.get();
    return Stream.concat(
            image.brokers().values().stream().map(this::peer),
            image.controllers().values().stream()
                .filter(controller -> image.broker(controller.id()) == null)
                .map(this::peer))
        .flatMap(Optional::stream)
        .sorted(Comparator.comparing(Peer::id))
        .toList();
  }

  private Optional<Peer> peer(BrokerRegistration broker) {
    boolean confirmed = broker.supportedFeatures().containsKey(PlugInFeature.NAME);
    return endpoint(broker)
        .filter(node -> node.id() != self)
        .map(
            node ->
                peers.computeIfAbsent(
                    broker.incarnationId(), id -> new Peer(brokers, node, keys, confirmed)));
  }

  private Optional<Peer> peer(ControllerRegistration controller) {
    return voter(controller.id())
        .map(
            node ->
                peers.computeIfAbsent(
                    controller.incarnationId(), id -> new Peer(controllers, node, null, false)));
  }

  private Optional<Node> endpoint(BrokerRegistration broker) {
    return broker.fenced() ? Optional.empty() : broker.node(brokers.listener().value());
  }

  private Optional<Node> broker(int id) {
    return Optional.ofNullable(cluster.get().broker(id)).flatMap(this::endpoint);
  }

  private Optional<Node> activeController() {
    OptionalInt leader = raft.leaderAndEpoch().leaderId();
    return leader.isPresent() ? voter(leader.getAsInt()) : Optional.empty();
  }

  private Optional<Node> voter(int id) {
    return raft.voterNode(id, controllers.listener());
  }

  private static CompletableFuture<byte[]> unavailable(String why) {
    return CompletableFuture.failedFuture(new HostException(Kind.RETRIABLE, why));
  }
}
