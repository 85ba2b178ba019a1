package org.kmirror.kafka.sync;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import kafka.server.BrokerServer;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.image.TopicImage;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Leadership;
import org.kmirror.engine.Result;
import org.kmirror.engine.SyncTarget.Group;
import org.kmirror.engine.SyncTarget.GroupClamp;
import org.kmirror.engine.SyncTarget.GroupCommit;
import org.kmirror.engine.SyncTarget.GroupOffset;
import org.kmirror.kafka.sync.Messages.Commit;
import org.kmirror.kafka.sync.Messages.Stamp;

/** Sends writes of group offsets to the groups' coordinators. Its calls block, one at a time. */
final class GroupRouter {
  // How long to repeat what a coordinator was not ready for. The engine's own pauses are longer.
  private static final Duration PATIENCE = Duration.ofSeconds(3);
  private static final long PAUSE_MS = 50;
  // Above offsets.commit.timeout.ms by default, so that Kafka's own error comes first.
  private static final long REPLY_SECONDS = 10;

  private final BrokerServer broker;
  private final Peers peers;
  private long sequence;

  /** One of a call's items, or a part of one. */
  private record Part<T>(int item, T value) {}

  private record Sent(int coordinator, List<Integer> items, CompletableFuture<byte[]> reply) {}

  GroupRouter(BrokerServer broker, Peers peers) {
    this.broker = broker;
    this.peers = peers;
  }

  List<Result<List<Group>>> commit(List<GroupCommit> commits) {
    if (offsetsTopic() == null) {
      OffsetsTopic.create(broker);
    }
    return repeat(
        commits.size(),
        item -> commits.get(item).leadership(),
        (items, answers) -> commitOnce(commits, items, answers));
  }

  List<Result<List<Group>>> clamp(List<GroupClamp> clamps) {
    return repeat(
        clamps.size(),
        item -> clamps.get(item).leadership(),
        (items, answers) -> clampOnce(clamps, items, answers));
  }

  private List<Result<List<Group>>> repeat(
      int count, IntFunction<Leadership> leadership, BiConsumer<List<Integer>, Answers> attempt) {
    Answers answers = new Answers(count);
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    List<Integer> items = IntStream.range(0, count).boxed().toList();
    while (true) {
      for (int item : items) {
        Fence.objection(broker, leadership.apply(item)).ifPresent(why -> answers.fail(item, why));
      }
      attempt.accept(items.stream().filter(item -> !answers.failed(item)).toList(), answers);
      items = System.nanoTime() - deadline < 0 ? answers.takeRetriable() : List.of();
      if (items.isEmpty()) {
        return answers.results();
      }
      Utils.sleep(PAUSE_MS);
    }
  }

  private void commitOnce(List<GroupCommit> commits, List<Integer> items, Answers answers) {
    TopicImage shards = offsetsTopic();
    Map<Integer, List<Part<Commit>>> byCoordinator = new TreeMap<>();
    for (int item : items) {
      for (GroupOffset offset : commits.get(item).offsets()) {
        if (shards == null) {
          answers.fail(item, notReady("has yet to be created"));
          continue;
        }
        int shard = broker.groupCoordinator().partitionFor(offset.group().id());
        leaderOf(shards, shard)
            .ifPresentOrElse(
                leader ->
                    byCoordinator
                        .computeIfAbsent(leader, none -> new ArrayList<>())
                        .add(new Part<>(item, new Commit(commits.get(item).leadership(), offset))),
                () -> answers.fail(item, leaderless(shard)));
      }
    }
    Stamp stamp = nextStamp();
    Map<Integer, List<List<Part<Commit>>>> chunks = new TreeMap<>();
    byCoordinator.forEach((id, parts) -> chunks.put(id, Messages.chunks(parts, GroupRouter::size)));
    exchange(chunks, (id, values) -> new Messages.Commits(stamp, values), answers);
  }

  // Any group may be beyond the limit, so every coordinator must answer.
  private void clampOnce(List<GroupClamp> clamps, List<Integer> items, Answers answers) {
    TopicImage shards = offsetsTopic();
    if (shards == null) {
      return;
    }
    Map<Integer, List<Integer>> shardsOf = new TreeMap<>();
    for (int shard : shards.partitions().keySet()) {
      Optional<Integer> leader = leaderOf(shards, shard);
      if (leader.isEmpty()) {
        items.forEach(item -> answers.fail(item, leaderless(shard)));
        return;
      }
      shardsOf.computeIfAbsent(leader.get(), none -> new ArrayList<>()).add(shard);
    }
    List<List<Part<GroupClamp>>> parts =
        Messages.chunks(
            items.stream().map(item -> new Part<>(item, clamps.get(item))).toList(),
            part -> part.value.leadership().partition().topic().length());
    Stamp stamp = nextStamp();
    Map<Integer, List<List<Part<GroupClamp>>>> chunks = new TreeMap<>();
    shardsOf.keySet().forEach(id -> chunks.put(id, parts));
    exchange(chunks, (id, values) -> new Messages.Clamps(stamp, shardsOf.get(id), values), answers);
  }

  // Each coordinator has one request in flight.
  private <T> void exchange(
      Map<Integer, List<List<Part<T>>>> chunks,
      BiFunction<Integer, List<T>, Messages.Request> request,
      Answers answers) {
    int rounds = chunks.values().stream().mapToInt(List::size).max().orElse(0);
    for (int round = 0; round < rounds; round++) {
      List<Sent> sent = new ArrayList<>();
      for (Map.Entry<Integer, List<List<Part<T>>>> entry : chunks.entrySet()) {
        if (round < entry.getValue().size()) {
          int id = entry.getKey();
          List<Part<T>> chunk = entry.getValue().get(round);
          byte[] bytes =
              Messages.encode(request.apply(id, chunk.stream().map(Part::value).toList()));
          sent.add(new Sent(id, chunk.stream().map(Part::item).toList(), send(id, bytes)));
        }
      }
      sent.forEach(each -> receive(each, answers));
    }
  }

  private CompletableFuture<byte[]> send(int coordinator, byte[] request) {
    return peers.callBroker(coordinator, request).orTimeout(REPLY_SECONDS, TimeUnit.SECONDS);
  }

  private static void receive(Sent sent, Answers answers) {
    try {
      byte[] reply = Answers.await(sent.reply, "broker " + sent.coordinator);
      List<Result<List<Group>>> results = Messages.decodeReply(reply, sent.items.size());
      for (int i = 0; i < results.size(); i++) {
        answers.add(sent.items.get(i), results.get(i));
      }
    } catch (HostException e) {
      sent.items.forEach(item -> answers.fail(item, e));
    }
  }

  private Stamp nextStamp() {
    return new Stamp(broker.config().nodeId(), broker.lifecycleManager().brokerEpoch(), ++sequence);
  }

  private TopicImage offsetsTopic() {
    return broker.metadataCache().currentImage().topics().getTopic(Topic.GROUP_METADATA_TOPIC_NAME);
  }

  private static Optional<Integer> leaderOf(TopicImage shards, int shard) {
    return Optional.ofNullable(shards.partitions().get(shard))
        .map(partition -> partition.leader)
        .filter(leader -> leader >= 0);
  }

  private static int size(Part<Commit> part) {
    return part.value.leadership().partition().topic().length()
        + part.value.offset().group().id().length()
        + part.value.offset().metadata().length();
  }

  private static HostException leaderless(int shard) {
    return notReady("has no leader for its partition " + shard);
  }

  private static HostException notReady(String why) {
    return new HostException(Kind.RETRIABLE, Topic.GROUP_METADATA_TOPIC_NAME + " " + why);
  }
}
