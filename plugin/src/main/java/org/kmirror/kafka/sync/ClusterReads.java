package org.kmirror.kafka.sync;

import static org.apache.kafka.server.log.remote.metadata.storage.TopicBasedRemoteLogMetadataManagerConfig.REMOTE_LOG_METADATA_TOPIC_NAME;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import kafka.server.BrokerServer;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.image.MetadataImage;
import org.apache.kafka.metadata.BrokerRegistration;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Result;
import org.kmirror.engine.SyncTarget.OffsetsQuery;
import org.kmirror.engine.SyncTarget.Resources;
import org.kmirror.engine.SyncTarget.StoredOffset;
import org.kmirror.engine.Values;

/** Reads from every coordinator. Its calls block, and throw rather than leave anything out. */
record ClusterReads(BrokerServer broker, Peers peers) {
  List<Result<List<StoredOffset>>> offsets(List<OffsetsQuery> queries) {
    List<Result<List<StoredOffset>>> results = new ArrayList<>();
    for (var chunk : Messages.chunks(queries, query -> query.partition().topic().length())) {
      patiently(() -> offsetsOnce(chunk)).forEach(offsets -> results.add(Result.of(offsets)));
    }
    return results;
  }

  Resources resources() {
    return patiently(this::resourcesOnce);
  }

  /** Says which running broker may have no tiered storage, if any. */
  Optional<String> lackOfTier() {
    try {
      return patiently(this::brokerWithoutTier).map(id -> "broker " + id + " has no remote tier");
    } catch (HostException e) {
      return Optional.of(e.getMessage());
    }
  }

  private Optional<Integer> brokerWithoutTier() {
    Map<Integer, Messages.Request> requests = new TreeMap<>();
    broker.metadataCache().currentImage().cluster().brokers().values().stream()
        .filter(each -> !each.fenced())
        .forEach(each -> requests.put(each.id(), new Messages.HasTier()));
    Iterator<byte[]> replies = askAll(requests).iterator();
    for (int id : requests.keySet()) {
      if (!new Decoder(replies.next(), "a reply about the remote tier").flag()) {
        return Optional.of(id);
      }
    }
    return Optional.empty();
  }

  private List<List<StoredOffset>> offsetsOnce(List<OffsetsQuery> queries) {
    Map<Integer, Messages.Request> requests = new TreeMap<>();
    Shards.byLeader(broker.metadataCache().currentImage(), Topic.GROUP_METADATA_TOPIC_NAME)
        .forEach((id, shards) -> requests.put(id, new Messages.Listing(shards, queries)));
    List<List<StoredOffset>> offsets = new ArrayList<>();
    queries.forEach(query -> offsets.add(new ArrayList<>()));
    for (byte[] reply : askAll(requests)) {
      List<Result<List<StoredOffset>>> results =
          Messages.decodeReply(
              reply, queries.size(), in -> in.list(Messages.ITEMS_MAX, Values::storedOffset));
      for (int item = 0; item < results.size(); item++) {
        if (results.get(item).error() != null) {
          throw results.get(item).error();
        }
        offsets.get(item).addAll(results.get(item).value());
      }
    }
    return offsets;
  }

  // Each node has an authorizer with settings of its own, so all that are up are asked.
  private Resources resourcesOnce() {
    MetadataImage image = broker.metadataCache().currentImage();
    var groups = Shards.byLeader(image, Topic.GROUP_METADATA_TOPIC_NAME);
    var transactions = Shards.byLeader(image, Topic.TRANSACTION_STATE_TOPIC_NAME);
    Map<Integer, Messages.Request> requests = new TreeMap<>();
    for (BrokerRegistration each : image.cluster().brokers().values()) {
      int id = each.id();
      if (!each.fenced() || groups.containsKey(id) || transactions.containsKey(id)) {
        requests.put(
            id,
            new Messages.Inventory(
                groups.getOrDefault(id, List.of()), transactions.getOrDefault(id, List.of())));
      }
    }
    List<byte[]> replies = new ArrayList<>(askAll(requests));
    byte[] request = Messages.encode(new Messages.Inventory(List.of(), List.of()));
    replies.add(Answers.await(peers.callController(request), "the controller"));
    List<Resources> parts =
        replies.stream().map(it -> Values.resources(new Decoder(it, "an inventory"))).toList();
    boolean open = parts.stream().anyMatch(Resources::openWithoutAcls);
    return new Resources(
        open,
        image.topics().topicsByName().keySet().stream().filter(t -> hasUsers(t, open)).toList(),
        parts.stream().flatMap(part -> part.groups().stream()).toList(),
        parts.stream().flatMap(part -> part.transactionalIds().stream()).toList());
  }

  // Brokers use the remote log metadata as clients, so the first ACL on it could lock them out.
  private static boolean hasUsers(String topic, boolean openWithoutAcls) {
    return topic.equals(REMOTE_LOG_METADATA_TOPIC_NAME)
        ? openWithoutAcls
        : !Topic.isInternal(topic);
  }

  private List<byte[]> askAll(Map<Integer, Messages.Request> requests) {
    Map<Integer, CompletableFuture<byte[]>> replies = new TreeMap<>();
    requests.forEach(
        (id, request) ->
            replies.put(
                id,
                peers
                    .callBroker(id, Messages.encode(request))
                    .orTimeout(GroupRouter.REPLY_SECONDS, TimeUnit.SECONDS)));
    return replies.keySet().stream()
        .map(id -> Answers.await(replies.get(id), "broker " + id))
        .toList();
  }

  private static <T> T patiently(Supplier<T> read) {
    long deadline = System.nanoTime() + GroupRouter.PATIENCE.toNanos();
    for (long pauseMs = GroupRouter.PAUSE_MS; ; pauseMs *= 2) {
      try {
        return read.get();
      } catch (HostException e) {
        if (e.kind() != Kind.RETRIABLE || System.nanoTime() - deadline > 0) {
          throw Answers.ofRead(e);
        }
      }
      Utils.sleep(pauseMs);
    }
  }
}
