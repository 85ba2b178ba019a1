package org.kmirror.kafka.rpc;

import kafka.server.KafkaConfig;
import org.apache.kafka.clients.ApiVersions;
import org.apache.kafka.clients.ManualMetadataUpdater;
import org.apache.kafka.clients.MetadataRecoveryStrategy;
import org.apache.kafka.clients.NetworkClient;
import org.apache.kafka.common.network.Selectable;
import org.apache.kafka.common.network.Selector;
import org.apache.kafka.common.utils.LogContext;

/** The class and the constructor of Kafka 4.2 and 4.3 that other releases spell differently. */
final class ClientShim {
  private static final int RECONNECT_BACKOFF_MS = 50;

  private ClientShim() {}

  static LogContext logContext(String prefix) {
    return new LogContext(prefix);
  }

  static NetworkClient client(Selector selector, String id, KafkaConfig config, LogContext log) {
    return new NetworkClient(
        selector,
        new ManualMetadataUpdater(),
        id,
        /* maxInFlightRequestsPerConnection= */ 1,
        RECONNECT_BACKOFF_MS,
        RECONNECT_BACKOFF_MS,
        Selectable.USE_DEFAULT_BUFFER_SIZE,
        Selectable.USE_DEFAULT_BUFFER_SIZE,
        config.requestTimeoutMs(),
        config.connectionSetupTimeoutMs(),
        config.connectionSetupTimeoutMaxMs(),
        SteadyTime.CLOCK,
        /* discoverBrokerVersions= */ true,
        new ApiVersions(),
        log,
        MetadataRecoveryStrategy.NONE);
  }
}
