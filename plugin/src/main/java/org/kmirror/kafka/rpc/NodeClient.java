package org.kmirror.kafka.rpc;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import kafka.server.BrokerServer;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.network.ListenerName;
import org.apache.kafka.common.requests.DescribeClusterRequest;
import org.apache.kafka.server.util.InterBrokerSendThread;
import org.apache.kafka.server.util.RequestAndCompletionHandler;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Result;

/**
 * Calls other nodes on one of Kafka's listeners, as this broker.
 *
 * <p>It never repeats a request, unlike the broker's own channel to the controller: a write that
 * was sent twice would conflict with itself. Kafka serves one request of a connection at a time, so
 * each call in flight has a connection to itself.
 */
public final class NodeClient extends InterBrokerSendThread {
  static final int REPLY_BYTES_MAX = 128 << 20;

  private final String role;
  private final ListenerName listener;
  private final Queue<RequestAndCompletionHandler> queued = new ConcurrentLinkedQueue<>();
  // Kafka's client keeps one connection for each node id, so each connection gets an id of its own.
  private final Map<Node, Deque<Node>> idleConnections = new ConcurrentHashMap<>();
  // The ids appear in its warnings, where they should not pass for brokers'.
  private final AtomicInteger connectionIds = new AtomicInteger(1_279_000_000);

  /** Starts its thread. {@code role} is what it calls: "broker" or "controller". */
  public static NodeClient open(
      BrokerServer broker, String role, ListenerName listener, String mechanism, Duration timeout) {
    NodeClient client = new NodeClient(broker, role, listener, mechanism, timeout);
    client.setDaemon(true);
    client.start();
    return client;
  }

  private NodeClient(
      BrokerServer broker, String role, ListenerName listener, String mechanism, Duration timeout) {
    super(
        "kmirror-to-" + role,
        NetworkClients.create(broker, "kmirror-to-" + role, listener, mechanism),
        (int) timeout.toMillis(),
        SteadyTime.CLOCK);
    this.role = role;
    this.listener = listener;
  }

  /** The listener whose endpoints {@link #ask} takes. */
  public ListenerName listener() {
    return listener;
  }

  /** Such as "broker 3". */
  public String nameOf(Node node) {
    return role + " " + node.id();
  }

  /**
   * The node's reply, or none if it runs without the plug-in. Fails as {@link Kind#OUTCOME_UNKNOWN}
   * if it does not answer.
   */
  public CompletableFuture<Optional<Result<byte[]>>> ask(Node node, Call call, byte[] body) {
    Deque<Node> idle = idleConnections.computeIfAbsent(node, n -> new ConcurrentLinkedDeque<>());
    Node reused = idle.pollFirst();
    Node connection =
        reused != null
            ? reused
            : new Node(connectionIds.getAndIncrement(), node.host(), node.port());
    DescribeClusterRequestData request =
        Carrier.INTERNAL.addTo(new DescribeClusterRequestData(), call.request(body));
    CompletableFuture<ClientResponse> response = new CompletableFuture<>();
    queued.add(
        new RequestAndCompletionHandler(
            SteadyTime.CLOCK.milliseconds(),
            connection,
            new DescribeClusterRequest.Builder(request),
            answer -> {
              idle.addFirst(connection);
              response.complete(answer);
            }));
    wakeup();
    return response.thenApply(answer -> read(node, answer));
  }

  /** The same, but anything other than a good reply is a failure. */
  public CompletableFuture<byte[]> call(Node node, Call call, byte[] body) {
    return ask(node, call, body)
        .thenApply(
            reply -> {
              if (reply.isEmpty()) {
                throw new HostException(
                    Kind.RETRIABLE, nameOf(node) + " runs without the mirroring plug-in");
              }
              HostException error = reply.get().error();
              if (error != null) {
                throw new HostException(error.kind(), nameOf(node) + ": " + error.getMessage());
              }
              return reply.get().value();
            });
  }

  private Optional<Result<byte[]>> read(Node node, ClientResponse response) {
    if (!response.hasResponse()) {
      String what =
          response.authenticationException() == null ? " did not answer" : " refused our login";
      throw new HostException(Kind.OUTCOME_UNKNOWN, nameOf(node) + what);
    }
    return Optional.ofNullable(Carrier.INTERNAL.in(response.responseBody().data()))
        .map(Call::reply);
  }

  @Override
  public Collection<RequestAndCompletionHandler> generateRequests() {
    List<RequestAndCompletionHandler> requests = new ArrayList<>();
    while (!queued.isEmpty()) {
      requests.add(queued.remove());
    }
    return requests;
  }

  /** Ends its thread and its connections. */
  public void close() {
    try {
      shutdown();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
