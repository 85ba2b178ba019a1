package org.kmirror.kafka.rpc;

import java.util.Map;
import kafka.server.BrokerServer;
import kafka.server.KafkaConfig;
import org.apache.kafka.clients.NetworkClient;
import org.apache.kafka.common.Reconfigurable;
import org.apache.kafka.common.network.ChannelBuilder;
import org.apache.kafka.common.network.ChannelBuilders;
import org.apache.kafka.common.network.ListenerName;
import org.apache.kafka.common.network.Selector;
import org.apache.kafka.common.security.JaasContext;
import org.apache.kafka.common.utils.Time;

/** Makes Kafka's own client, with the credentials that the broker has for a listener. */
final class NetworkClients {
  private NetworkClients() {}

  static NetworkClient create(
      BrokerServer broker, String name, ListenerName listener, String saslMechanism) {
    KafkaConfig config = broker.config();
    var log = ClientShim.logContext("[" + name + "] ");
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
    return ClientShim.client(selector, name + "-" + config.nodeId(), config, log);
  }
}
