package org.kmirror.kafka.sync;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import kafka.server.BrokerServer;
import org.apache.kafka.coordinator.common.runtime.CoordinatorRecord;
import org.apache.kafka.coordinator.group.GroupCoordinatorShard;
import org.kmirror.engine.HostException;
import org.kmirror.engine.Leadership;
import org.kmirror.engine.Result;
import org.kmirror.engine.SyncTarget.Group;
import org.kmirror.kafka.sync.Messages.Touch;
import org.kmirror.kafka.sync.ShardOffsets.Found;

/**
 * Serves one request to delete and renew offsets of the consumer groups that this broker
 * coordinates. A renewal changes no offset, so a group with members gets it too: it would lose the
 * offsets of the topics that it does not subscribe to.
 */
record GroupTouches(BrokerServer broker, Fence fence, Messages.Touches request) {
  /** Blocks. Answers a deletion with its group if that has members, and so was left alone. */
  List<Result<List<Group>>> run() {
    Answers answers = new Answers(request.items().size());
    Map<Integer, List<Integer>> itemsOf = new HashMap<>();
    Map<Integer, CompletableFuture<List<Integer>>> writes = new HashMap<>();
    synchronized (fence) {
      for (int i = 0; i < request.items().size(); i++) {
        int item = i;
        Touch touch = request.items().get(item);
        int shard = broker.groupCoordinator().partitionFor(touch.group().id());
        fence
            .objection(request.stamp(), touch.leadership())
            .ifPresentOrElse(
                why -> answers.fail(item, why),
                () -> itemsOf.computeIfAbsent(shard, none -> new ArrayList<>()).add(item));
      }
      Shards shards = new Shards(broker);
      itemsOf.forEach(
          (shard, items) ->
              writes.put(shard, shards.write(shard, (state, out) -> plan(state, items, out))));
    }
    writes.forEach(
        (shard, write) -> {
          try {
            Answers.await(write, Shards.name(shard).toString())
                .forEach(item -> answers.add(item, request.items().get(item).group()));
          } catch (HostException e) {
            itemsOf.get(shard).forEach(item -> answers.fail(item, e));
          }
        });
    return answers.results();
  }

  /** Gives the items that it leaves alone. */
  private List<Integer> plan(
      GroupCoordinatorShard state, List<Integer> items, List<CoordinatorRecord> records) {
    ShardOffsets offsets = new ShardOffsets(state);
    OffsetRetention retention = new OffsetRetention(state);
    List<Integer> leftAlone = new ArrayList<>();
    Set<String> renewed = new HashSet<>();
    for (int item : items) {
      Touch touch = request.items().get(item);
      String group = touch.group().id();
      Leadership of = touch.leadership();
      Optional<Found> offset = offsets.latest(group, of.partition(), of.topicId());
      if (touch.delete() && retention.hasMembers(group)) {
        leftAlone.add(item);
      } else if (touch.delete()) {
        offset.ifPresent(found -> records.add(found.deleted()));
      } else if (offset.isPresent()) {
        retention.renew(offset.get(), records);
        renewed.add(group);
      }
    }
    renewed.forEach(group -> retention.restart(group, records));
    return leftAlone;
  }
}
