package org.kmirror.kafka.broker;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.image.LocalReplicaChanges;
import org.apache.kafka.image.MetadataDelta;
import org.apache.kafka.image.MetadataImage;
import org.apache.kafka.image.TopicImage;
import org.apache.kafka.metadata.PartitionRegistration;
import org.kmirror.engine.Catalog;
import org.kmirror.engine.Engine;
import org.kmirror.engine.Leadership;
import org.kmirror.engine.PartitionId;
import org.kmirror.kafka.TopicIds;

/** Tells the engine what each metadata image means for it. It runs on Kafka's loader thread. */
final class EngineFeed {
  private final int self;
  private final Engine engine;
  private final CatalogReader reader;
  private final View view;
  private final Nodes nodes;
  private final KraftMetadataLog metadata;

  private final CompletableFuture<Void> begun = new CompletableFuture<>();
  private final Map<TopicPartition, Leadership> led = new HashMap<>();
  private Catalog catalog;
  private List<Integer> engines = List.of();

  EngineFeed(
      int self,
      Engine engine,
      CatalogReader reader,
      View view,
      Nodes nodes,
      KraftMetadataLog metadata) {
    this.self = self;
    this.engine = engine;
    this.reader = reader;
    this.view = view;
    this.nodes = nodes;
    this.metadata = metadata;
  }

  /** Completes once the engine has the catalog and its leaderships. */
  CompletableFuture<Void> begun() {
    return begun;
  }

  void publish(MetadataDelta delta, MetadataImage image) {
    reader.markApplied();
    view.advance(image, () -> tell(delta, image));
    begun.complete(null);
  }

  private void tell(MetadataDelta delta, MetadataImage image) {
    Catalog earlier = catalog;
    catalog = reader.catalog();
    // The catalog goes first: a new leader must know what was asked of its partition.
    if (catalog != earlier) {
      engine.onCatalog(catalog);
    }
    if (delta.topicsDelta() != null) {
      tellLeaderships(delta.topicsDelta().localChanges(self));
    }
    if (catalog != earlier || delta.topicsDelta() != null) {
      catalog.mirrors().forEach(mirror -> engine.onRateShare(mirror, rateShare(mirror, image)));
    }

    nodes.onImage();
    List<Integer> earlierEngines = engines;
    engines = nodes.engines();
    if (catalog != earlier || !engines.equals(earlierEngines)) {
      catalog.mirrors().forEach(mirror -> engine.onSyncRole(mirror, isChosen(mirror.hashCode())));
    }
    if (catalog != earlier && isChosen(0)) {
      // A deletion that no broker tidied up after is made good at a later start.
      boolean anyTopic = earlier == null || !catalog.mirrors().containsAll(earlier.mirrors());
      metadata.dropObsoleteRecords(
          catalog, id -> anyTopic || image.topics().getTopic(TopicIds.toKafka(id)) == null);
    }
  }

  private void tellLeaderships(LocalReplicaChanges changes) {
    // One delta may delete a topic and make it anew.
    changes.deletes().forEach(this::lose);
    changes.followers().keySet().forEach(this::lose);
    changes.leaders().forEach(this::lead);
  }

  private void lead(TopicPartition partition, LocalReplicaChanges.PartitionInfo info) {
    Leadership leadership =
        new Leadership(
            new PartitionId(partition.topic(), partition.partition()),
            TopicIds.toEngine(info.topicId()),
            info.partition().leaderEpoch);
    if (!leadership.equals(led.put(partition, leadership))) {
      engine.onLeadership(leadership);
    }
  }

  private void lose(TopicPartition partition) {
    Leadership lost = led.remove(partition);
    if (lost != null) {
      engine.onLeadershipLost(lost.partition());
    }
  }

  /** Of the partitions that the mirror copies, the part that this broker leads. Never zero. */
  private double rateShare(String mirror, MetadataImage image) {
    int ours = 0;
    int all = 0;
    for (String name : catalog.topicsOf(mirror)) {
      TopicImage topic = image.topics().getTopic(name);
      if (topic != null && reader.roleOf(name, topic.id()) == CatalogReader.Role.MIRROR) {
        for (PartitionRegistration partition : topic.partitions().values()) {
          ours += partition.leader == self ? 1 : 0;
          all++;
        }
      }
    }
    return (double) Math.max(ours, 1) / Math.max(all, 1);
  }

  /** Whether a task with this hash falls to this broker. Every broker picks the same one. */
  private boolean isChosen(int hash) {
    return !engines.isEmpty() && engines.get(Math.floorMod(hash, engines.size())) == self;
  }
}
