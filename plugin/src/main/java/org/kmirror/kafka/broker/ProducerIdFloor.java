package org.kmirror.kafka.broker;

import kafka.coordinator.transaction.TransactionCoordinator;
import kafka.server.BrokerServer;
import org.apache.kafka.coordinator.transaction.ProducerIdManager;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.state.StoredProducerIds;

/** Passes over the blocks of producer ids that this broker took before the cluster's ids moved. */
record ProducerIdFloor(BrokerServer server, ProducerIdManager kafka) implements ProducerIdManager {
  private static final Internals.Field<ProducerIdManager> MANAGER =
      Internals.field(TransactionCoordinator.class, "producerIdManager", ProducerIdManager.class);

  /** Takes a broker that has yet to serve a request. */
  static void installIn(BrokerServer server) {
    TransactionCoordinator coordinator = server.transactionCoordinator();
    MANAGER.set(coordinator, new ProducerIdFloor(server, MANAGER.get(coordinator)));
  }

  /**
   * A broker holds at most two blocks of 1,000. When they are spent, Kafka asks for another, and
   * throws an error that clients retry.
   */
  @Override
  public long generateProducerId() throws Exception {
    long floor = StoredProducerIds.of(server.metadataCache().currentImage()).floor();
    long id;
    do {
      id = kafka.generateProducerId();
    } while (id < floor);
    return id;
  }
}
