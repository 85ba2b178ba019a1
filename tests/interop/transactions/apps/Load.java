import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * The benchmark's producer. Every 100 ms it writes records of 1,000 bytes to NAME-debits and
 * NAME-credits. With a transactional id it commits them, along with an offset in NAME-input.
 */
final class Load {
  private static final long INTERVAL_NS = TimeUnit.MILLISECONDS.toNanos(100);
  private static final String VALUE = "x".repeat(1000);

  private Load() {}

  // The alternative is to be a member of the group.
  @SuppressWarnings("removal")
  static void run(Apps apps, String name, int records, String id) throws InterruptedException {
    boolean transactional = !id.equals("-");
    var offsets = Map.of(new TopicPartition(name + "-input", 0), new OffsetAndMetadata(0));
    try (var producer = apps.producer(transactional ? id : "")) {
      long due = System.nanoTime();
      while (Apps.running()) {
        due = Math.max(due + INTERVAL_NS, System.nanoTime());
        TimeUnit.NANOSECONDS.sleep(due - System.nanoTime());
        if (transactional) {
          producer.beginTransaction();
        }
        for (int number = 0; number < records; number++) {
          String topic = name + (number % 2 == 0 ? "-debits" : "-credits");
          producer.send(new ProducerRecord<>(topic, number / 2 % Apps.PARTITIONS, null, VALUE));
        }
        if (transactional) {
          producer.sendOffsetsToTransaction(offsets, new ConsumerGroupMetadata(id));
          producer.commitTransaction();
        } else {
          producer.flush();
        }
      }
    }
  }
}
