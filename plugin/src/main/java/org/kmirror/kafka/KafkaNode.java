package org.kmirror.kafka;

import kafka.Kafka;
import kafka.network.RequestChannel;
import kafka.server.ApiRequestHandler;
import kafka.server.BrokerServer;
import kafka.server.ControllerApis;
import kafka.server.ControllerServer;
import kafka.server.KafkaApis;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.server.KafkaRequestHandlerPool;
import kafka.server.KafkaRequestHandlerPoolFactory;
import kafka.server.SharedServer;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.utils.Time;
import org.kmirror.engine.Engine;
import org.kmirror.engine.HostException;
import org.kmirror.kafka.broker.BrokerSide;
import org.kmirror.kafka.controller.ControllerSide;
import org.kmirror.kafka.controller.FeatureSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;

/** Kafka's own server, as a broker, a controller or both, with the plug-in hooked into it. */
public final class KafkaNode {
  private static final Logger LOG = LoggerFactory.getLogger(KafkaNode.class);

  private static final Internals.Field<SharedServer> SHARED =
      Internals.field(KafkaRaftServer.class, "sharedServer", SharedServer.class);
  private static final Internals.Field<Option<BrokerServer>> BROKER =
      Internals.field(KafkaRaftServer.class, "broker", Option.class);
  private static final Internals.Field<Option<ControllerServer>> CONTROLLER =
      Internals.field(KafkaRaftServer.class, "controller", Option.class);
  private static final Internals.Field<KafkaRequestHandlerPoolFactory> POOL_FACTORY =
      Internals.field(
          SharedServer.class, "requestHandlerPoolFactory", KafkaRequestHandlerPoolFactory.class);

  private final KafkaRaftServer server;
  private final String configFile;
  private volatile BrokerSide brokerSide;

  private KafkaNode(KafkaConfig config, String configFile) {
    this.configFile = configFile;
    server = new KafkaRaftServer(config, Time.SYSTEM);
    POOL_FACTORY.set(SHARED.get(server), new HookingPoolFactory());
    if (BROKER.get(server).isDefined()) {
      PlugInFeature.supportOn(BROKER.get(server).get());
    }
    if (CONTROLLER.get(server).isDefined()) {
      FeatureSupport.beforeStart();
    }
  }

  /** Runs the node until it is shut down, and then ends the process. */
  public static void run(String[] arguments) {
    int status = 0;
    try {
      KafkaConfig config = KafkaConfig.fromProps(Kafka.getPropsFromArgs(arguments), false);
      KafkaNode node = new KafkaNode(config, arguments[0]);
      Runtime.getRuntime().addShutdownHook(new Thread(node::shutDown, "kafka-shutdown-hook"));
      node.start();
      node.server.awaitShutdown();
    } catch (ConfigException | HostException e) {
      LOG.error("Kafka cannot start: {}", e.getMessage());
      // The log may go to a file that the operator is not watching.
      System.err.println("kmirror: " + e.getMessage());
      status = 1;
    } catch (Throwable e) {
      LOG.error("Kafka cannot start", e);
      System.err.println("kmirror: " + e);
      status = 1;
    }
    System.exit(status);
  }

  private void start() {
    server.startup();
    if (BROKER.get(server).isDefined()) {
      brokerSide.start();
    }
    LOG.info("Cluster mirroring is ready, with kmirror {}", Engine.version());
  }

  private void shutDown() {
    try {
      // The engine goes first: it must not find Kafka's logs closed under it.
      if (brokerSide != null) {
        brokerSide.close();
      }
    } catch (RuntimeException e) {
      LOG.error("Cluster mirroring did not shut down cleanly", e);
    }
    try {
      server.shutdown();
    } catch (Throwable e) {
      LOG.error("Kafka did not shut down cleanly", e);
      Runtime.getRuntime().halt(1);
    }
  }

  /**
   * Kafka asks this for each role's request threads. By then that role's parts exist, but it has
   * neither served a request nor made a partition.
   */
  private final class HookingPoolFactory extends KafkaRequestHandlerPoolFactory {
    @Override
    public KafkaRequestHandlerPool createPool(
        int nodeId,
        RequestChannel channel,
        ApiRequestHandler kafka,
        Time time,
        int threads,
        String name) {
      Interceptor interceptor;
      if (kafka instanceof KafkaApis) {
        brokerSide = new BrokerSide(BROKER.get(server).get(), configFile);
        interceptor = brokerSide;
      } else {
        interceptor = new ControllerSide(CONTROLLER.get(server).get(), (ControllerApis) kafka);
      }
      RequestHook hook = new RequestHook(kafka, channel, interceptor);
      return super.createPool(nodeId, channel, hook, time, threads, name);
    }
  }
}
