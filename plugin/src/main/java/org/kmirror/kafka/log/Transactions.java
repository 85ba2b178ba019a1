package org.kmirror.kafka.log;

import java.lang.reflect.InvocationHandler;
import java.util.List;
import kafka.coordinator.transaction.TransactionCoordinator;
import kafka.coordinator.transaction.TransactionStateManager;
import kafka.server.BrokerServer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.common.message.ListTransactionsResponseData.TransactionState;
import org.apache.kafka.server.common.RequestLocal;
import org.apache.kafka.server.util.Scheduler;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.Proxies;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;
import scala.runtime.BoxedUnit;

/** What a switchover and synchronous transactions need of the broker's transaction coordinator. */
final class Transactions {
  private static final Internals.Field<TransactionStateManager> STATES =
      Internals.field(TransactionCoordinator.class, "txnManager", TransactionStateManager.class);
  private static final Internals.Field<Scheduler> SCHEDULER =
      Internals.field(TransactionStateManager.class, "scheduler", Scheduler.class);
  // The name of the task that loads a partition ends in that partition.
  private static final String STATE_LOG = Topic.TRANSACTION_STATE_TOPIC_NAME + "-";
  private static final long LOAD_PAUSE_MS = 20;

  private final BrokerServer broker;
  private final Scheduler scheduler;

  /** Takes a broker that has yet to lead a partition. */
  Transactions(BrokerServer broker) {
    this.broker = broker;
    TransactionStateManager states = STATES.get(broker.transactionCoordinator());
    scheduler = SCHEDULER.get(states);
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          if (arguments != null
              && arguments[0] instanceof String name
              && name.contains(STATE_LOG)
              && arguments[1] instanceof Runnable load) {
            arguments[1] = (Runnable) () -> loadOnceConfirmed(name, load);
          }
          return Proxies.passOn(scheduler, method, arguments);
        };
    SCHEDULER.set(states, Proxies.of(Scheduler.class, handler));
  }

  /** As InitProducerId does, so that the producer cannot commit what is left of it. */
  void abort(List<Long> producerIds) {
    // An empty filter would select every transaction.
    if (producerIds.isEmpty()) {
      return;
    }
    TransactionCoordinator coordinator = broker.transactionCoordinator();
    List<TransactionState> open =
        coordinator
            .handleListTransactions(
                CollectionConverters.asScala(producerIds).toSet(),
                CollectionConverters.asScala(List.of("Ongoing")).toSet(),
                -1,
                null)
            .transactionStates();
    int timeoutMs = broker.config().getInt("transaction.max.timeout.ms");
    for (TransactionState transaction : open) {
      coordinator.handleInitProducerId(
          transaction.transactionalId(),
          timeoutMs,
          false,
          false,
          Option.empty(),
          result -> BoxedUnit.UNIT,
          RequestLocal.noCaching());
    }
    broker.replicaManager().tryCompleteActions();
  }

  // A new coordinator acts on whatever its log holds: it sends the markers of a PrepareCommit, and
  // lets an open transaction write. The mirror must have those records first.
  private void loadOnceConfirmed(String name, Runnable load) {
    int index = Integer.parseInt(name.substring(name.lastIndexOf('-') + 1));
    TopicPartition log = new TopicPartition(Topic.TRANSACTION_STATE_TOPIC_NAME, index);
    if (MirrorPartition.find(broker.replicaManager(), log)
        .filter(MirrorPartition::awaitsConfirmation)
        .isPresent()) {
      scheduler.scheduleOnce(name, () -> loadOnceConfirmed(name, load), LOAD_PAUSE_MS);
    } else {
      load.run();
    }
  }
}
