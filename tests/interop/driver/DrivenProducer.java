import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringSerializer;

/** The commands of a producer. */
final class DrivenProducer implements Driver.Client {
  private final KafkaProducer<String, String> producer;

  DrivenProducer(Map<String, Object> config) {
    producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
    if (config.containsKey("transactional.id")) {
      producer.initTransactions();
    }
  }

  @Override
  public Object run(String action, JsonNode command) throws Exception {
    switch (action) {
      case "send":
        return send(command);
      case "begin":
        producer.beginTransaction();
        return null;
      case "send_offset":
        producer.sendOffsetsToTransaction(
            Map.of(
                new TopicPartition(command.get("topic").asText(), 0),
                new OffsetAndMetadata(command.get("offset").asLong())),
            groupOf(command.get("group").asText()));
        return null;
      case "commit":
        producer.commitTransaction();
        return null;
      case "abort":
        producer.abortTransaction();
        return null;
      default:
        throw new IllegalArgumentException(action);
    }
  }

  // The alternative is to be a member of the group.
  @SuppressWarnings("removal")
  private static ConsumerGroupMetadata groupOf(String id) {
    return new ConsumerGroupMetadata(id);
  }

  private List<Long> send(JsonNode command) throws Exception {
    String topic = command.get("topic").asText();
    int partition = command.get("partition").asInt();
    long age = command.path("age_ms").asLong();
    Long timestamp = age == 0 ? null : System.currentTimeMillis() - age;
    List<Future<RecordMetadata>> sent = new ArrayList<>();
    for (JsonNode pair : command.get("records")) {
      String key = pair.get(0).textValue();
      String value = pair.get(1).textValue();
      sent.add(producer.send(new ProducerRecord<>(topic, partition, timestamp, key, value)));
    }
    producer.flush();
    List<Long> offsets = new ArrayList<>();
    for (Future<RecordMetadata> record : sent) {
      offsets.add(record.get().offset());
    }
    return offsets;
  }

  @Override
  public void close() {
    producer.close(Duration.ZERO);
  }
}
