package org.kmirror.kafka.rpc;

import java.util.Map;
import kafka.server.BrokerServer;
import kafka.server.KafkaConfig;
import org.apache.kafka.clients.ApiVersions;
import org.apache.kafka.clients.BootstrapConfiguration;
import org.apache.kafka.clients.ManualMetadataUpdater;
import org.apache.kafka.clients.MetadataRecoveryStrategy;
import org.apache.kafka.clients.NetworkClient;
import org.apache.kafka.common.Reconfigurable;
import org.apache.kafka.common.network.ChannelBuilder;
import org.apache.kafka.common.network.ChannelBuilders;
import org.apache.kafka.common.network.ListenerName;
import org.apache.kafka.common.network.Selectable;
import org.apache.kafka.common.network.Selector;
import org.apache.kafka.common.security.JaasContext;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.internals.LogContext;

/** Makes Kafka's own client, with the credentials that the broker has for a listener. */
final class NetworkClients {
  private static final int RECONNECT_BACKOFF_MS = 50;

  private NetworkClients() {}

  static NetworkClient create(
      BrokerServer broker, String name, ListenerName listener, String saslMechanism) {
    KafkaConfig config = broker.config();
    LogContext log = new LogContext("[" + name + "] ");
    ChannelBuilder channels =
        ChannelBuilders.clientChannelBuilder(
            config.effectiveListenerSecurityProtocolMap().get(listener),
            JaasContext.Type.SERVER,
            config,
            listener,
            saslMechanism,
            Time.SYSTEM,
            log);
    if (channels instanceof Reconfigurable renewed) {
      config.addReconfigurable(renewed);
    }
    Selector selector =
        new Selector(
            NodeClient.REPLY_BYTES_MAX,
            config.connectionsMaxIdleMs(),
            broker.metrics(),
            Time.SYSTEM,
            name,
            Map.of(),
            /* metricsPerConnection= */ false,
            channels,
            log);
    return new NetworkClient(
        selector,
        new ManualMetadataUpdater(),
        name + "-" + config.nodeId(),
        /* maxInFlightRequestsPerConnection= */ 1,
        RECONNECT_BACKOFF_MS,
        RECONNECT_BACKOFF_MS,
        Selectable.USE_DEFAULT_BUFFER_SIZE,
        Selectable.USE_DEFAULT_BUFFER_SIZE,
        config.requestTimeoutMs(),
        config.connectionSetupTimeoutMs(),
        config.connectionSetupTimeoutMaxMs(),
        Time.SYSTEM,
        /* discoverBrokerVersions= */ true,
        new ApiVersions(),
        log,
        MetadataRecoveryStrategy.NONE,
        BootstrapConfiguration.DISABLED,
        /* metadataClusterCheckEnable= */ false);
  }
}
