package org.kmirror.kafka.sync;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import kafka.coordinator.transaction.TransactionCoordinator;
import kafka.coordinator.transaction.TransactionStateManager;
import kafka.server.BrokerServer;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.common.message.ListTransactionsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.coordinator.group.GroupCoordinatorShard;
import org.apache.kafka.image.TopicImage;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.SyncTarget.GroupTopics;
import org.kmirror.engine.SyncTarget.Resources;
import org.kmirror.kafka.Futures;
import org.kmirror.kafka.Internals;
import scala.collection.immutable.HashSet;

/** The groups and transactional ids that this broker coordinates, and its rule for no ACL. */
record BrokerInventory(BrokerServer broker) {
  private static final Internals.Field<TransactionStateManager> TRANSACTIONS =
      Internals.field(TransactionCoordinator.class, "txnManager", TransactionStateManager.class);
  private static final Internals.Field<ReadWriteLock> TRANSACTIONS_LOCK =
      Internals.field(TransactionStateManager.class, "stateLock", ReadWriteLock.class);

  /** Blocks, and throws unless this broker has loaded each of those partitions. */
  Resources take(Messages.Inventory request) {
    Shards shards = new Shards(broker);
    var reads = request.groupShards().stream().map(it -> shards.read(it, this::groupsOf)).toList();
    List<List<GroupTopics>> groups =
        Answers.await(Futures.all(reads), Topic.GROUP_METADATA_TOPIC_NAME);
    return new Resources(
        Acls.areOpenWithout(broker.authorizerPlugin()),
        List.of(),
        groups.stream().flatMap(List::stream).toList(),
        transactionalIds(request.transactionShards()));
  }

  private List<GroupTopics> groupsOf(GroupCoordinatorShard state, long committed) {
    ShardOffsets offsets = new ShardOffsets(state);
    List<GroupTopics> groups = new ArrayList<>();
    for (var group : state.listGroups(List.of(), List.of(), committed)) {
      List<String> topics = new ArrayList<>(offsets.topicsOf(group.groupId()));
      for (Uuid id : state.initializedShareGroupPartitions(group.groupId()).keySet()) {
        TopicImage topic = broker.metadataCache().currentImage().topics().getTopic(id);
        if (topic != null) {
          topics.add(topic.name());
        }
      }
      groups.add(new GroupTopics(group.groupId(), topics));
    }
    return groups;
  }

  private List<String> transactionalIds(List<Integer> shards) {
    TransactionStateManager manager = TRANSACTIONS.get(broker.transactionCoordinator());
    Lock lock = TRANSACTIONS_LOCK.get(manager).readLock();
    lock.lock();
    try {
      // Kafka's list says nothing of a partition that it has yet to begin loading.
      ListTransactionsResponseData all =
          manager.listTransactionStates(new HashSet<>(), new HashSet<>(), -1, null);
      if (all.errorCode() != Errors.NONE.code()
          || !shards.stream().allMatch(manager.transactionMetadataCache()::contains)) {
        throw new HostException(
            Kind.RETRIABLE, Topic.TRANSACTION_STATE_TOPIC_NAME + " is still being loaded");
      }
      return all.transactionStates().stream().map(state -> state.transactionalId()).toList();
    } finally {
      lock.unlock();
    }
  }
}
