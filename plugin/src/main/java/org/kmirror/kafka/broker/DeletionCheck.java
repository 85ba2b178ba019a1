package org.kmirror.kafka.broker;

import java.util.List;
import org.apache.kafka.image.TopicImage;
import org.apache.kafka.image.TopicsImage;
import org.apache.kafka.metadata.PartitionRegistration;
import org.apache.kafka.metadata.Replicas;
import org.kmirror.engine.Catalog;
import org.kmirror.engine.HostException;
import org.kmirror.engine.MetadataLog.CatalogEntry;
import org.kmirror.kafka.TopicIds;
import org.kmirror.kafka.state.StoredCatalog;

/**
 * Keeps a mirror until every replica has its stop.
 *
 * <p>A replica that missed the stop's aborts and producer reset may still be elected. While the
 * mirror exists, the engine then repeats them. Without it, a new producer whose id is in the log
 * would lose records.
 */
final class DeletionCheck {
  private DeletionCheck() {}

  /** Throws if {@code next} lacks a mirror that has a replica out of sync. */
  static void check(StoredCatalog present, StoredCatalog next, TopicsImage topics) {
    Catalog catalog = withoutSecrets(present);
    List<String> kept = withoutSecrets(next).mirrors();
    catalog.mirrors().stream()
        .filter(mirror -> !kept.contains(mirror))
        .flatMap(mirror -> catalog.topicsOf(mirror).stream())
        .map(topics::getTopic)
        .filter(topic -> topic != null && isIn(catalog, topic))
        .forEach(topic -> topic.partitions().forEach((i, state) -> requireInSync(topic, i, state)));
  }

  private static void requireInSync(TopicImage topic, int partition, PartitionRegistration state) {
    for (int replica : state.replicas) {
      if (!Replicas.contains(state.isr, replica)) {
        throw new HostException(
            HostException.Kind.INVALID,
            ("the replica of %s-%d on broker %d is not in sync, and may have missed the stop; "
                    + "bring it back, or reassign the partition, before deleting the mirror")
                .formatted(topic.name(), partition, replica));
      }
    }
  }

  private static boolean isIn(Catalog catalog, TopicImage topic) {
    return catalog.gate(topic.name(), TopicIds.toEngine(topic.id())) != Catalog.Gate.NONE;
  }

  private static Catalog withoutSecrets(StoredCatalog stored) {
    return Catalog.of(
        stored.entries().stream().filter(e -> !e.secret()).map(CatalogEntry::value).toList());
  }
}
