package org.kmirror.kafka.controller;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.apache.kafka.image.MetadataDelta;
import org.apache.kafka.image.MetadataImage;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.kafka.TopicIds;
import org.kmirror.kafka.state.Slot;
import org.kmirror.kafka.state.StoredOrigin;

/**
 * Drops the {@link StoredOrigin} of a deleted topic once every broker is up and has acted on the
 * deletion. Until then one may hold a log that would pass for a replica if the id came again. A
 * failed disk may do so at any later time, so a cluster whose brokers have several keeps them all.
 */
final class OriginSweep {
  private static final int TOPICS_PER_WRITE = 1000;

  // With an offset of the metadata log since which the topic has been absent.
  private final Map<UUID, Long> deleted = new ConcurrentHashMap<>();

  /** For the loader's thread, with every image. Whether {@link #plan} may find something. */
  boolean note(MetadataDelta delta, MetadataImage image) {
    boolean topicsCameOrWent =
        delta.topicsDelta() != null
            && !(delta.topicsDelta().deletedTopicIds().isEmpty()
                && delta.topicsDelta().createdTopicIds().isEmpty());
    if (topicsCameOrWent || delta.configsDelta() != null && changesOrigins(delta)) {
      Set<UUID> absent =
          StoredOrigin.topicsIn(image)
              .filter(id -> image.topics().getTopic(TopicIds.toKafka(id)) == null)
              .collect(Collectors.toSet());
      deleted.keySet().retainAll(absent);
      absent.forEach(id -> deleted.putIfAbsent(id, image.offset()));
    }
    return !deleted.isEmpty()
        && image.cluster().brokers().values().stream().allMatch(Members::hasAllLogs);
  }

  /** For the controller's thread. */
  List<ApiMessageAndVersion> plan(Quorum quorum) {
    long applied = quorum.members().appliedByAll();
    List<ApiMessageAndVersion> records = new ArrayList<>();
    deleted.entrySet().stream()
        .filter(topic -> topic.getValue() <= applied)
        .filter(topic -> quorum.partition(TopicIds.toKafka(topic.getKey()), 0) == null)
        .limit(TOPICS_PER_WRITE)
        .forEach(
            topic -> {
              Slot slot = StoredOrigin.slot(topic.getKey());
              records.addAll(slot.write(quorum.settings(slot.resource()), new byte[0]));
            });
    return records;
  }

  private static boolean changesOrigins(MetadataDelta delta) {
    return StoredOrigin.SHELVES.stream().anyMatch(delta.configsDelta().changes()::containsKey);
  }
}
