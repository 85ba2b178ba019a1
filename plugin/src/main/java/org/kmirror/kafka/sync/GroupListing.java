package org.kmirror.kafka.sync;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import kafka.server.BrokerServer;
import org.apache.kafka.coordinator.group.GroupCoordinatorShard;
import org.apache.kafka.coordinator.group.OffsetAndMetadata;
import org.kmirror.engine.PartitionId;
import org.kmirror.engine.Result;
import org.kmirror.engine.SyncTarget.Group;
import org.kmirror.engine.SyncTarget.GroupOffset;
import org.kmirror.engine.SyncTarget.OffsetsQuery;
import org.kmirror.engine.SyncTarget.StoredOffset;
import org.kmirror.kafka.sync.ShardOffsets.Found;

/**
 * Serves one request to list the offsets of the groups that this broker coordinates. It only reads,
 * so that a stop needs no quorum of {@code __consumer_offsets}.
 */
final class GroupListing {
  private final BrokerServer broker;
  private final Messages.Listing request;
  private final Map<PartitionId, UUID> wanted = new HashMap<>();

  private record Key(String group, PartitionId partition) {}

  /** What a shard holds. The starts of its share groups are with other coordinators. */
  private record Survey(
      Map<Key, StoredOffset> offsets, Map<String, List<OffsetsQuery>> shareGroups) {}

  GroupListing(BrokerServer broker, Messages.Listing request) {
    this.broker = broker;
    this.request = request;
    request.items().forEach(query -> wanted.put(query.partition(), query.topicId()));
  }

  /** Blocks, and throws unless every coordinator answers. */
  List<Result<List<StoredOffset>>> run() {
    Map<Integer, CompletableFuture<Survey>> surveys = new HashMap<>();
    Shards shards = new Shards(broker);
    request.shards().forEach(shard -> surveys.put(shard, shards.read(shard, this::survey)));
    Map<PartitionId, List<StoredOffset>> listed = new HashMap<>();
    wanted.keySet().forEach(partition -> listed.put(partition, new ArrayList<>()));
    Map<String, CompletableFuture<Map<PartitionId, Long>>> starts = new HashMap<>();
    for (int shard : request.shards()) {
      Survey survey = Answers.await(surveys.get(shard), Shards.name(shard).toString());
      survey.offsets.forEach((key, offset) -> listed.get(key.partition).add(offset));
      survey.shareGroups.forEach((id, its) -> starts.put(id, ShareGroups.starts(broker, id, its)));
    }
    for (String id : starts.keySet()) {
      for (var start : Answers.await(starts.get(id), "share group " + id).entrySet()) {
        if (start.getValue() != ShareGroups.NO_START) {
          GroupOffset position = new GroupOffset(new Group(id, true), start.getValue(), -1, "");
          listed.get(start.getKey()).add(new StoredOffset(position, false));
        }
      }
    }
    return request.items().stream().map(query -> Result.of(listed.get(query.partition()))).toList();
  }

  private Survey survey(GroupCoordinatorShard state, long committed) {
    ShardOffsets offsets = new ShardOffsets(state);
    OffsetRetention retention = new OffsetRetention(state);
    // A write that is not yet replicated may or may not last. Of the two offsets the higher counts,
    // so that no group turns out to be ahead of what was listed.
    Map<Key, StoredOffset> highest = new HashMap<>();
    for (List<Found> view : List.of(offsets.latest(wanted), offsets.asOf(committed, wanted))) {
      for (Found found : view) {
        Key key = new Key(found.group(), found.partition());
        StoredOffset other = highest.get(key);
        if (other == null || other.position().offset() < found.stored().committedOffset) {
          highest.put(key, new StoredOffset(positionOf(found), retention.isAging(found)));
        }
      }
    }
    return new Survey(highest, ShareGroups.startedIn(state, committed, wanted));
  }

  private static GroupOffset positionOf(Found found) {
    OffsetAndMetadata stored = found.stored();
    return new GroupOffset(
        new Group(found.group(), false),
        stored.committedOffset,
        stored.leaderEpoch.orElse(-1),
        stored.metadata);
  }
}
