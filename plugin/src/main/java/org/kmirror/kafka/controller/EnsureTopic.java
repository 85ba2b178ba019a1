package org.kmirror.kafka.controller;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.common.metadata.PartitionRecord;
import org.apache.kafka.common.metadata.TopicRecord;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.kafka.TopicIds;
import org.kmirror.kafka.state.Slot;
import org.kmirror.kafka.state.StoredOrigin;

/**
 * Creates a topic with the given id, or grows it, by at most {@link #STEP} partitions.
 *
 * @param replicas the source's; 0 if that is not known
 * @param firstEpoch the leader epoch of the new partitions
 */
public record EnsureTopic(String name, UUID topicId, int partitions, int replicas, int firstEpoch)
    implements Operation {
  /** Each partition is a record, and the controller writes at most 10,000 at once. */
  public static final int STEP = 5000;

  /** The most partitions that a mirror's topic may have. */
  public static final int COUNT_MAX = 100_000;

  static final String NAME = "EnsureTopic";

  /** A broker of release 1.0.0 names neither replicas nor an epoch. */
  static EnsureTopic decode(Decoder in) {
    return new EnsureTopic(in.string(), in.uuid(), in.int32(), numberOrZero(in), numberOrZero(in));
  }

  private static int numberOrZero(Decoder in) {
    return in.hasMore() ? in.int32() : 0;
  }

  @Override
  public byte[] encode() {
    Encoder out = new Encoder().string(NAME).string(name).uuid(topicId);
    return out.int32(partitions).int32(replicas).int32(firstEpoch).toBytes();
  }

  @Override
  public List<ApiMessageAndVersion> plan(Quorum quorum) {
    Uuid id = TopicIds.toKafka(topicId);
    // Kafka makes these checks before a request reaches the controller's thread.
    if (!Topic.isValid(name)
        || Topic.isInternal(name)
        || name.equals(Topic.CLUSTER_METADATA_TOPIC_NAME)) {
      throw new HostException(Kind.INVALID, "Kafka allows no mirror topic of that name");
    }
    if (Uuid.RESERVED.contains(id)) {
      throw new HostException(Kind.INVALID, name + " cannot have the reserved id " + id);
    }
    if (partitions < 1 || partitions > COUNT_MAX) {
      throw new HostException(
          Kind.INVALID, name + " may have 1 to " + COUNT_MAX + " partitions, not " + partitions);
    }
    RaiseEpoch.checkRange(firstEpoch);
    Uuid present = quorum.topicId(name);
    if (present == null) {
      return withOrigin(quorum, inFirstEpoch(create(quorum, id)));
    }
    if (!present.equals(id)) {
      throw new HostException(Kind.CONFLICT, name + " exists here with the id " + present);
    }
    if (quorum.partition(id, partitions - 1) != null) {
      return List.of();
    }
    if (partitions > STEP && quorum.partition(id, partitions - STEP - 1) == null) {
      throw tooLarge();
    }
    return withOrigin(quorum, inFirstEpoch(quorum.planGrowth(name, partitions)));
  }

  /** Kafka places the replicas and picks an id, which is then replaced. */
  private List<ApiMessageAndVersion> create(Quorum quorum, Uuid id) {
    if (quorum.partition(id, 0) != null) {
      throw new HostException(Kind.CONFLICT, "another topic here has the id of " + name);
    }
    if (partitions > STEP) {
      throw tooLarge();
    }
    List<ApiMessageAndVersion> records =
        quorum.planCreation(name, partitions, Replicas.ofNew(quorum, name, partitions, replicas));
    for (ApiMessageAndVersion record : records) {
      if (record.message() instanceof TopicRecord topic) {
        topic.setTopicId(id);
      } else if (record.message() instanceof PartitionRecord partition) {
        partition.setTopicId(id);
      } else {
        throw new HostException(
            Kind.UNSUPPORTED, "Kafka creates topics with an unknown kind of record");
      }
    }
    return records;
  }

  private List<ApiMessageAndVersion> inFirstEpoch(List<ApiMessageAndVersion> made) {
    for (ApiMessageAndVersion record : made) {
      if (record.message() instanceof PartitionRecord partition) {
        partition.setLeaderEpoch(firstEpoch);
      }
    }
    return made;
  }

  /** Adds the record that the new partitions are blank, where that is sure. */
  private List<ApiMessageAndVersion> withOrigin(Quorum quorum, List<ApiMessageAndVersion> made) {
    long count = made.stream().filter(r -> r.message() instanceof PartitionRecord).count();
    int first = partitions - (int) count;
    Slot slot = StoredOrigin.slot(topicId);
    Map<String, String> settings = quorum.settings(slot.resource());
    Optional<StoredOrigin> earlier = StoredOrigin.read(slot, settings);
    StoredOrigin origin = earlier.orElse(new StoredOrigin(first, new BitSet()));
    if (earlier.isPresent() && first == 0) {
      // A replica that slept through the deletion holds a log that passes for one of this topic.
      origin = new StoredOrigin(Integer.MAX_VALUE, new BitSet());
    } else if (!quorum.members().needPlugIn()) {
      // A broker of an older release would append without a word.
      return made;
    } else if (first >= origin.from()) {
      origin.blank().set(first, partitions);
    }
    List<ApiMessageAndVersion> records = new ArrayList<>(made);
    records.addAll(slot.write(settings, origin.encode()));
    return records;
  }

  private HostException tooLarge() {
    return new HostException(Kind.RETRIABLE, name + " can gain " + STEP + " partitions at a time");
  }
}
