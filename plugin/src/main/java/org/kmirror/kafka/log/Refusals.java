package org.kmirror.kafka.log;

import java.lang.reflect.InvocationHandler;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import kafka.server.ReplicaManager;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.NotEnoughReplicasException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.UnsupportedForMessageFormatException;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.Proxies;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The errors of a write gate or a guard. Kafka would log each as an ERROR, so one misdirected
 * producer could fill the disk. They are kept from its logger, and summed up once a minute.
 */
final class Refusals {
  private static final Logger LOG = LoggerFactory.getLogger(Refusals.class);
  private static final long QUIET_NANOS = TimeUnit.MINUTES.toNanos(1);
  private static final Internals.Field<com.typesafe.scalalogging.Logger> KAFKA_LOGGER =
      Internals.field(ReplicaManager.class, "logger", com.typesafe.scalalogging.Logger.class);

  private static final String READ_ONLY = "is a read-only mirror";
  private static final String REMEDY = "; stop the mirror to write to it";

  private final AtomicLong count = new AtomicLong();
  private final AtomicLong quietUntil = new AtomicLong(System.nanoTime());

  /** Wraps the logger itself, so that it works with any logging back end. */
  static void hideFrom(ReplicaManager replicas) {
    Logger logger = replicas.logger().underlying();
    InvocationHandler filter =
        (proxy, method, arguments) -> {
          boolean refusal = arguments != null && arguments[arguments.length - 1] instanceof Refusal;
          return refusal ? null : Proxies.passOn(logger, method, arguments);
        };
    KAFKA_LOGGER.set(
        replicas, com.typesafe.scalalogging.Logger.apply(Proxies.of(Logger.class, filter)));
  }

  /** No client retries this. */
  ApiException ofWrite(TopicPartition partition) {
    return new WriteRefusal(note(partition, READ_ONLY) + REMEDY);
  }

  /** The coordinator takes this as final, and ends the transaction without this partition. */
  ApiException ofMarker(TopicPartition partition) {
    return new MarkerRefusal(note(partition, READ_ONLY) + REMEDY);
  }

  /** Producers and coordinators retry this. {@code why} goes on from the partition's name. */
  ApiException forNow(TopicPartition partition, String why) {
    return new PassingRefusal(note(partition, why));
  }

  /** No client retries this. */
  ApiException forGood(TopicPartition partition, String why) {
    return new WriteRefusal(note(partition, why));
  }

  private String note(TopicPartition partition, String why) {
    long refused = count.incrementAndGet();
    long now = System.nanoTime();
    long until = quietUntil.get();
    if (now - until >= 0 && quietUntil.compareAndSet(until, now + QUIET_NANOS)) {
      LOG.warn(
          "Refused a write to {}, which {}. Refused so far on this broker: {}",
          partition,
          why,
          refused);
    }
    return partition + " " + why;
  }

  private interface Refusal {}

  private static final class WriteRefusal extends PolicyViolationException implements Refusal {
    private static final long serialVersionUID = 1;

    WriteRefusal(String message) {
      super(message);
    }
  }

  private static final class PassingRefusal extends NotEnoughReplicasException implements Refusal {
    private static final long serialVersionUID = 1;

    PassingRefusal(String message) {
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
