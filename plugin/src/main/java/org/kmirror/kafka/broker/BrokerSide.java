package org.kmirror.kafka.broker;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor.DiscardPolicy;
import java.util.function.Consumer;
import kafka.server.BrokerServer;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestContext;
import org.kmirror.engine.Authorizer;
import org.kmirror.engine.Engine;
import org.kmirror.engine.Host;
import org.kmirror.engine.Observer;
import org.kmirror.kafka.Daemons;
import org.kmirror.kafka.Interceptor;
import org.kmirror.kafka.Rights;
import org.kmirror.kafka.disks.Disks;
import org.kmirror.kafka.log.LogSide;
import org.kmirror.kafka.rpc.Call;
import org.kmirror.kafka.rpc.Carrier;
import org.kmirror.kafka.state.KeyRing;
import org.kmirror.kafka.sync.KafkaSyncTarget;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The plug-in on a broker: it joins an engine to Kafka's logs, metadata and listeners. */
public final class BrokerSide implements Interceptor {
  // Under "kafka", so that Kafka's own logging set-up applies.
  private static final Logger ENGINE_LOG = LoggerFactory.getLogger("kafka.server.mirror.Engine");

  private final BrokerServer server;
  // For what may block. Kafka sends images while it shuts down, and their work is then dropped.
  private final ScheduledExecutorService background =
      new ScheduledThreadPoolExecutor(1, Daemons.named("kmirror-background"), new DiscardPolicy());
  private final KeyRing keys;
  private final Nodes nodes;
  private final LogSide logs;
  private final KafkaSyncTarget sync;
  private final Engine engine;
  private final EngineFeed feed;
  private final Map<Call, Call.Handler> handlers;

  /** Takes a broker that is starting, and has yet to read the metadata log. */
  public BrokerSide(BrokerServer server, String configFile) {
    this.server = server;
    Disks disks = new Disks(server);
    keys = new KeyRing(disks.lasting(), disks.ofMetadata());
    disks.inEach(keys::adoptFrom);
    KeyHandover handover = new KeyHandover(server, keys);
    nodes = new Nodes(server, handover);
    CatalogReader catalog = new CatalogReader(keys);
    View view = new View();
    KraftMetadataLog metadata =
        new KraftMetadataLog(server.metadataCache()::currentImage, view, nodes, keys, background);
    LogSide.Brokers others = (id, body) -> nodes.callBroker(id, Call.CLEANUP, body);
    logs = new LogSide(server, catalog, others, metadata);
    sync = new KafkaSyncTarget(server, new SyncCalls(nodes));
    ProducerIdFloor.installIn(server);
    engine = Engine.start(host(metadata, configFile));
    feed = new EngineFeed(server.config().nodeId(), engine, catalog, view, nodes, metadata);
    handlers =
        Map.of(
            Call.HELLO, body -> inBackground(() -> keys.mergeReadable(body)),
            Call.KEYS, body -> inBackground(() -> handover.take(body)),
            Call.ENGINE, request -> askEngine(request, (operation, type, name) -> true),
            Call.CLEANUP, logs::serveCleanup,
            Call.SYNC, sync::serve);

    DirectoryMark mark = new DirectoryMark(disks);
    // The write gate must know each image before Kafka's publisher makes any partition a leader.
    server
        .metadataPublishers()
        .add(
            0,
            new Publisher(
                "kmirror-gate",
                (delta, image) -> {
                  catalog.read(image);
                  handover.publish(image, metadata);
                  mark.beforeImage(image);
                  logs.beforeImage(delta);
                }));
  }

  /** Sets the engine to work, once the broker has started. */
  public void start() {
    logs.start(engine);
    // This one comes after Kafka's own, so each leadership is live when the engine hears of it.
    Publisher last = new Publisher("kmirror-engine", feed::publish);
    server.sharedServer().loader().installPublishers(List.of(last)).join();
    new Beans(engine).refreshOn(background);
  }

  /** Stops all work. The write gate stays as it is while Kafka shuts down. */
  public void close() {
    engine.close();
    background.shutdown();
    logs.close();
    sync.close();
    nodes.close();
  }

  @Override
  public boolean intercept(
      RequestContext context, AbstractRequest request, Consumer<AbstractResponse> respond) {
    byte[] call = Carrier.INTERNAL.in(request);
    byte[] admin = Carrier.ADMIN.in(request);
    if (call == null && admin == null) {
      return false;
    }
    Rights sender = new Rights(server.authorizerPlugin(), context);
    if (call != null) {
      Call.serve(call, sender, handlers).thenAccept(respond);
    } else {
      // Without an error, a response that lacks the carrier would say "no mirroring here".
      askEngine(admin, sender)
          .<AbstractResponse>thenApply(Carrier.ADMIN::response)
          .exceptionally(e -> request.getErrorResponse(Errors.BROKER_NOT_AVAILABLE.exception()))
          .thenAccept(respond);
    }
    return true;
  }

  /** An engine that had no catalog yet would deny that any mirror exists. */
  private CompletableFuture<byte[]> askEngine(byte[] request, Authorizer sender) {
    return feed.begun().thenCompose(begun -> engine.handleAdmin(request, sender));
  }

  private CompletableFuture<byte[]> inBackground(Runnable work) {
    return CompletableFuture.runAsync(work, background).thenApply(done -> new byte[0]);
  }

  private Host host(KraftMetadataLog metadata, String configFile) {
    Map<String, String> settings = new HashMap<>();
    server.config().originals().forEach((key, value) -> settings.put(key, String.valueOf(value)));
    settings.keySet().removeIf(key -> !key.startsWith("mirror."));
    return new Host(
        server.clusterId(),
        server.config().nodeId(),
        settings,
        logs.logStore(),
        server.remoteLogManagerOpt().isDefined(),
        metadata,
        sync,
        nodes,
        BrokerSide::log,
        new CredentialFiles(server.config(), configFile));
  }

  private static void log(Observer.Severity severity, String message) {
    switch (severity) {
      case INFO -> ENGINE_LOG.info(message);
      case WARNING -> ENGINE_LOG.warn(message);
      default -> ENGINE_LOG.error(message);
    }
  }
}
