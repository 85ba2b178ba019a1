import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Writes to an empty topic at a steady rate, and reads it from the source and from its mirror, all
 * by one clock and with the clients' default settings.
 *
 * <p>The arguments are SOURCE MIRROR TOPIC PARTITIONS RECORDS_PER_SECOND RECORDS. It prints a line
 * for each record: the nanoseconds from its send until each of the two consumers had it.
 */
final class LatencyProbe {
  private static final int VALUE_BYTES = 128;
  private static final long PATIENCE_SECONDS = 60;

  private final String topic;
  private final int partitions;
  private final int records;

  private LatencyProbe(String topic, int partitions, int records) {
    this.topic = topic;
    this.partitions = partitions;
    this.records = records;
  }

  public static void main(String[] args) throws Exception {
    var probe = new LatencyProbe(args[2], Integer.parseInt(args[3]), Integer.parseInt(args[5]));
    FutureTask<long[]> fromSource = probe.startReading(args[0]);
    FutureTask<long[]> fromMirror = probe.startReading(args[1]);
    probe.write(args[0], Integer.parseInt(args[4]));
    long[] direct = fromSource.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
    long[] mirrored = fromMirror.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
    var lines = new StringBuilder();
    for (int number = 0; number < direct.length; number++) {
      lines.append(direct[number]).append(' ').append(mirrored[number]).append('\n');
    }
    System.out.print(lines);
  }

  private void write(String address, int recordsPerSecond) {
    var bytes = new ByteArraySerializer();
    var random = new Random(1279);
    try (var producer = new KafkaProducer<>(Map.of("bootstrap.servers", address), bytes, bytes)) {
      producer.partitionsFor(topic);
      long began = System.nanoTime();
      for (int number = 0; number < records; number++) {
        // Each millisecond's records go together, so that pacing takes little of the machine.
        long due = began + TimeUnit.MILLISECONDS.toNanos(1000L * number / recordsPerSecond);
        LockSupport.parkNanos(due - System.nanoTime());
        byte[] value = new byte[VALUE_BYTES];
        random.nextBytes(value);
        ByteBuffer.wrap(value).putInt(number).putLong(System.nanoTime());
        producer.send(new ProducerRecord<>(topic, number % partitions, null, value));
      }
    }
  }

  private FutureTask<long[]> startReading(String address) {
    var task = new FutureTask<>(() -> read(address));
    var thread = new Thread(task);
    thread.setDaemon(true);
    thread.start();
    return task;
  }

  /** Returns each record's latency, and fails unless each comes once and at its own offset. */
  private long[] read(String address) {
    long[] latencies = new long[records];
    Arrays.fill(latencies, -1);
    var bytes = new ByteArrayDeserializer();
    try (var consumer = new KafkaConsumer<>(Map.of("bootstrap.servers", address), bytes, bytes)) {
      List<TopicPartition> all =
          IntStream.range(0, partitions).mapToObj(p -> new TopicPartition(topic, p)).toList();
      consumer.assign(all);
      consumer.seekToBeginning(all);
      for (int missing = records; missing > 0; ) {
        var polled = consumer.poll(Duration.ofSeconds(1));
        long now = System.nanoTime();
        for (var record : polled) {
          ByteBuffer value = ByteBuffer.wrap(record.value());
          int number = value.getInt();
          if (number != record.offset() * partitions + record.partition()
              || latencies[number] >= 0) {
            throw new IllegalStateException(address + " gave a wrong record: " + record);
          }
          latencies[number] = now - value.getLong();
        }
        missing -= polled.count();
      }
    }
    return latencies;
  }
}
