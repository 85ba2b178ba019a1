package org.kmirror.kafka.log;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import kafka.server.ReplicaManager;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.UnsupportedForMessageFormatException;
import org.kmirror.kafka.Internals;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The errors of a closed write gate. Kafka would log each as an ERROR, so one misdirected producer
 * could fill the disk. They are kept from its logger, and summed up once a minute.
 */
final class Refusals {
  private static final Logger LOG = LoggerFactory.getLogger(Refusals.class);
  private static final long QUIET_NANOS = TimeUnit.MINUTES.toNanos(1);
  private static final Internals.Field<com.typesafe.scalalogging.Logger> KAFKA_LOGGER =
      Internals.field(ReplicaManager.class, "logger", com.typesafe.scalalogging.Logger.class);

  private final AtomicLong count = new AtomicLong();
  private final AtomicLong quietUntil = new AtomicLong(System.nanoTime());

  /** Wraps the logger itself, so that it works with any logging back end. */
  static void hideFrom(ReplicaManager replicas) {
    Logger logger = replicas.logger().underlying();
    InvocationHandler filter =
        (proxy, method, arguments) -> {
          boolean refusal = arguments != null && arguments[arguments.length - 1] instanceof Refusal;
          try {
            return refusal ? null : method.invoke(logger, arguments);
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
        };
    Object filtered =
        Proxy.newProxyInstance(
            Logger.class.getClassLoader(), new Class<?>[] {Logger.class}, filter);
    KAFKA_LOGGER.set(replicas, com.typesafe.scalalogging.Logger.apply((Logger) filtered));
  }

  /** No client retries this. */
  ApiException ofWrite(TopicPartition partition) {
    return new WriteRefusal(note(partition));
  }

  /** The coordinator takes this as final, and ends the transaction without this partition. */
  ApiException ofMarker(TopicPartition partition) {
    return new MarkerRefusal(note(partition));
  }

  private String note(TopicPartition partition) {
    long refused = count.incrementAndGet();
    long now = System.nanoTime();
    long until = quietUntil.get();
    if (now - until >= 0 && quietUntil.compareAndSet(until, now + QUIET_NANOS)) {
      LOG.warn(
          "Refused a write to {}, which is a read-only mirror. Refused so far on this broker: {}",
          partition,
          refused);
    }
    return partition + " is a read-only mirror; stop the mirror to write to it";
  }

  private interface Refusal {}

  private static final class WriteRefusal extends PolicyViolationException implements Refusal {
    private static final long serialVersionUID = 1;

    WriteRefusal(String message) {
      super(message);
    }
  }

  private static final class MarkerRefusal extends UnsupportedForMessageFormatException
      implements Refusal {
    private static final long serialVersionUID = 1;

    MarkerRefusal(String message) {
      super(message);
    }
  }
}
