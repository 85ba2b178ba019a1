import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * An exactly-once job. It copies each value of one topic to the same partition of another, in a
 * transaction with its group's offsets, and reports the copies once the commit has returned.
 */
final class BackgroundJob extends Background {
  private final KafkaProducer<String, String> producer;
  private final KafkaConsumer<String, String> consumer;

  BackgroundJob(Map<String, Object> config) {
    producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
    producer.initTransactions();
    consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
  }

  @Override
  void work(JsonNode arguments) throws Exception {
    if (consumer.assignment().isEmpty()) {
      consumer.assign(
          IntStream.range(0, arguments.get("partitions").asInt())
              .mapToObj(index -> new TopicPartition(arguments.get("topic").asText(), index))
              .toList());
    }
    ConsumerRecords<String, String> inputs = consumer.poll(Duration.ofMillis(100));
    if (inputs.isEmpty()) {
      return;
    }
    producer.beginTransaction();
    String output = arguments.get("output").asText();
    Map<String, Future<RecordMetadata>> sent = new LinkedHashMap<>();
    for (var input : inputs) {
      String value = input.value();
      sent.put(value, producer.send(new ProducerRecord<>(output, input.partition(), null, value)));
    }
    producer.sendOffsetsToTransaction(inputs.nextOffsets(), consumer.groupMetadata());
    producer.commitTransaction();
    for (Map.Entry<String, Future<RecordMetadata>> record : sent.entrySet()) {
      RecordMetadata place = record.getValue().get();
      report(place.partition(), place.offset(), record.getKey());
    }
  }

  @Override
  void interrupt() {
    consumer.wakeup();
    producer.close(Duration.ZERO);
  }

  @Override
  public void close() {
    abandon();
    producer.close(Duration.ZERO);
    consumer.close(CloseOptions.timeout(Duration.ofSeconds(1)));
  }
}
