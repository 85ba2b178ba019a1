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
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.ToIntFunction;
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
import org.kmirror.kafka.sync.Messages.Touch;

/** Sends writes of group offsets to the groups' coordinators. Its calls block, one at a time. */
final class GroupRouter {
  // How long to repeat what a coordinator was not ready for. The engine's own pauses are longer.
  static final Duration PATIENCE = Duration.ofSeconds(3);
  static final long PAUSE_MS = 50;
  // Above offsets.commit.timeout.ms by default, so that Kafka's own error comes first.
  static final long REPLY_SECONDS = 10;

  private static final String TOPIC = Topic.GROUP_METADATA_TOPIC_NAME;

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
        Fence.objectionAtHome(broker, leadership.apply(item))
            .ifPresent(why -> answers.fail(item, why));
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
    List<Part<Commit>> writes = new ArrayList<>();
    List<Part<Touch>> touches = new ArrayList<>();
    for (int item : items) {
      GroupCommit commit = commits.get(item);
      Leadership of = commit.leadership();
      commit.offsets().forEach(offset -> writes.add(new Part<>(item, new Commit(of, offset))));
      for (Group group : commit.deleted()) {
        if (group.share()) {
          GroupOffset none = new GroupOffset(group, ShareGroups.NO_START, -1, "");
          writes.add(new Part<>(item, new Commit(of, none)));
        } else {
          touches.add(new Part<>(item, new Touch(of, group, true)));
        }
      }
      // A share group's start never expires.
      commit.renewed().stream()
          .filter(group -> !group.share())
          .forEach(group -> touches.add(new Part<>(item, new Touch(of, group, false))));
    }
    Stamp stamp = nextStamp();
    exchange(
        route(writes, commit -> commit.offset().group(), GroupRouter::size, answers),
        (id, values) -> new Messages.Commits(stamp, values),
        answers);
    exchange(
        route(touches, Touch::group, GroupRouter::size, answers),
        (id, values) -> new Messages.Touches(stamp, values),
        answers);
  }

  // Gives the requests for each coordinator, and fails the items that have none.
  private <T> Map<Integer, List<List<Part<T>>>> route(
      List<Part<T>> parts, Function<T, Group> group, ToIntFunction<T> size, Answers answers) {
    TopicImage shards = offsetsTopic();
    Map<Integer, List<Part<T>>> byCoordinator = new TreeMap<>();
    for (Part<T> part : parts) {
      if (shards == null) {
        String why = TOPIC + " has yet to be created";
        answers.fail(part.item, new HostException(Kind.RETRIABLE, why));
        continue;
      }
      int shard = broker.groupCoordinator().partitionFor(group.apply(part.value).id());
      leaderOf(shards, shard)
          .ifPresentOrElse(
              leader -> byCoordinator.computeIfAbsent(leader, none -> new ArrayList<>()).add(part),
              () -> answers.fail(part.item, Shards.leaderless(TOPIC, shard)));
    }
    Map<Integer, List<List<Part<T>>>> chunks = new TreeMap<>();
    byCoordinator.forEach(
        (id, its) -> chunks.put(id, Messages.chunks(its, part -> size.applyAsInt(part.value))));
    return chunks;
  }

  // Any group may be beyond the limit, so every coordinator must answer.
  private void clampOnce(List<GroupClamp> clamps, List<Integer> items, Answers answers) {
    Map<Integer, List<Integer>> shardsOf;
    try {
      shardsOf = Shards.byLeader(broker.metadataCache().currentImage(), TOPIC);
    } catch (HostException leaderless) {
      items.forEach(item -> answers.fail(item, leaderless));
      return;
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
      // The group has moved to a broker that is yet to be upgraded. The engine must not skip it.
      HostException error =
          e.kind() == Kind.UNSUPPORTED ? new HostException(Kind.RETRIABLE, e.getMessage()) : e;
      sent.items.forEach(item -> answers.fail(item, error));
    }
  }

  private Stamp nextStamp() {
    return new Stamp(broker.config().nodeId(), broker.lifecycleManager().brokerEpoch(), ++sequence);
  }

  private TopicImage offsetsTopic() {
    return broker.metadataCache().currentImage().topics().getTopic(TOPIC);
  }

  private static Optional<Integer> leaderOf(TopicImage shards, int shard) {
    return Optional.ofNullable(shards.partitions().get(shard))
        .map(partition -> partition.leader)
        .filter(leader -> leader >= 0);
  }

  private static int size(Commit commit) {
    return commit.leadership().partition().topic().length()
        + commit.offset().group().id().length()
        + commit.offset().metadata().length();
  }

  private static int size(Touch touch) {
    return touch.leadership().partition().topic().length() + touch.group().id().length();
  }
}
