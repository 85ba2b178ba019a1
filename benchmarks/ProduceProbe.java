import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Scanner;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Producers with acks=all, in a JVM that stays warm. The argument is the cluster's address. It
 * reads a command on each line, and answers each with a line of numbers.
 *
 * <p>"latency TOPIC RECORDS" sends 100 small records a second, and gives the nanoseconds until each
 * was acknowledged. "flood TOPIC MEBIBYTES" has a producer for each partition send its share in
 * batches of 1 MiB, and gives the nanoseconds until all were acknowledged.
 */
final class ProduceProbe {
  private static final int PARTITIONS = 8;
  private static final long INTERVAL_NS = TimeUnit.MILLISECONDS.toNanos(10);
  private static final int VALUE_BYTES = 16_000;

  private final List<KafkaProducer<byte[], byte[]>> producers = new ArrayList<>();

  private ProduceProbe(String address) {
    var bytes = new ByteArraySerializer();
    // A broker takes one request of a connection at a time, so a batch is what is in flight.
    Map<String, Object> config =
        Map.of("bootstrap.servers", address, "batch.size", 1 << 20, "linger.ms", 0);
    for (int index = 0; index < PARTITIONS; index++) {
      producers.add(new KafkaProducer<>(config, bytes, bytes));
    }
  }

  public static void main(String[] args) throws Exception {
    var probe = new ProduceProbe(args[0]);
    var commands = new Scanner(System.in);
    while (commands.hasNext()) {
      boolean floods = commands.next().equals("flood");
      String topic = commands.next();
      int count = commands.nextInt();
      long[] times = floods ? probe.flood(topic, count) : probe.latency(topic, count);
      System.out.println(Arrays.toString(times));
    }
  }

  private long[] latency(String topic, int records) {
    long[] latencies = new long[records];
    long began = System.nanoTime();
    for (int number = 0; number < records; number++) {
      LockSupport.parkNanos(began + number * INTERVAL_NS - System.nanoTime());
      int index = number;
      int partition = number % PARTITIONS;
      long sent = System.nanoTime();
      producers
          .get(partition)
          .send(
              new ProducerRecord<>(topic, partition, null, new byte[128]),
              (place, error) -> {
                haltOn(error);
                latencies[index] = System.nanoTime() - sent;
              });
    }
    producers.forEach(KafkaProducer::flush);
    return latencies;
  }

  private long[] flood(String topic, int mebibytes) {
    byte[] value = new byte[VALUE_BYTES];
    new Random(1279).nextBytes(value);
    long began = System.nanoTime();
    for (long number = 0; number < ((long) mebibytes << 20) / VALUE_BYTES; number++) {
      int partition = (int) (number % PARTITIONS);
      producers
          .get(partition)
          .send(
              new ProducerRecord<>(topic, partition, null, value), (place, error) -> haltOn(error));
    }
    producers.forEach(KafkaProducer::flush);
    return new long[] {System.nanoTime() - began};
  }

  private static void haltOn(Exception error) {
    if (error != null) {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }
}
