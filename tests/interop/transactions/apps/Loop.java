import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * A read-process-write loop, in the group NAME. It copies each value of NAME-input to NAME-output,
 * with the run as its key. Now and then it aborts, and reads the same values again.
 */
final class Loop {
  private static final int ABORT_EVERY = 7;

  private Loop() {}

  static void run(Apps apps, String name) throws InterruptedException {
    try (var producer = apps.producer(name);
        var consumer = consumer(apps, name)) {
      for (int round = 1; Apps.running(); round++) {
        ConsumerRecords<String, String> inputs = consumer.poll(Duration.ofMillis(100));
        if (inputs.isEmpty()) {
          continue;
        }
        producer.beginTransaction();
        for (var input : inputs) {
          int partition = (int) (input.offset() % Apps.PARTITIONS);
          producer.send(
              new ProducerRecord<>(name + "-output", partition, apps.run(), input.value()));
        }
        producer.sendOffsetsToTransaction(inputs.nextOffsets(), consumer.groupMetadata());
        if (round % ABORT_EVERY == 0) {
          producer.flush();
          producer.abortTransaction();
          inputs.partitions().forEach(p -> consumer.seek(p, inputs.records(p).get(0).offset()));
        } else {
          producer.commitTransaction();
        }
        Thread.sleep(30);
      }
    }
  }

  /** It does not subscribe, since Kafka before 2.5 takes no member's offsets in a transaction. */
  private static KafkaConsumer<String, String> consumer(Apps apps, String name) {
    Map<String, Object> config =
        Map.of(
            "auto.offset.reset", "earliest",
            "bootstrap.servers", apps.servers(),
            "enable.auto.commit", "false",
            "group.id", name,
            "isolation.level", "read_committed");
    var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
    List<TopicPartition> partitions =
        IntStream.range(0, Apps.PARTITIONS)
            .mapToObj(partition -> new TopicPartition(name + "-input", partition))
            .toList();
    consumer.assign(partitions);
    return consumer;
  }
}
