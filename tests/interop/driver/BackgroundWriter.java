import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Writes one record to each partition a round, and reports those that were acknowledged. With a
 * transactional id each round is a transaction, and only a commit acknowledges. Every third is
 * aborted, and its values say so.
 */
final class BackgroundWriter extends Background {
  private final KafkaProducer<String, String> producer;
  private final boolean transactional;
  private int round;

  BackgroundWriter(Map<String, Object> config) {
    producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
    transactional = config.containsKey("transactional.id");
    if (transactional) {
      producer.initTransactions();
    }
  }

  @Override
  void work(JsonNode arguments) throws Exception {
    round++;
    boolean aborting = transactional && round % 3 == 0;
    if (transactional) {
      producer.beginTransaction();
    }
    String topic = arguments.get("topic").asText();
    String prefix = (aborting ? "aborted-" : "") + arguments.get("prefix").asText();
    Map<String, Future<RecordMetadata>> sent = new LinkedHashMap<>();
    for (int partition = 0; partition < arguments.get("partitions").asInt(); partition++) {
      String value = prefix + "-" + partition + "-" + round;
      // Each counts by itself, even if the rest of its round never gets an answer.
      Callback acknowledged =
          (place, error) -> {
            if (error == null && !transactional) {
              report(place.partition(), place.offset(), value);
            }
          };
      sent.put(
          value, producer.send(new ProducerRecord<>(topic, partition, null, value), acknowledged));
    }
    producer.flush();
    if (aborting) {
      producer.abortTransaction();
      return;
    }
    if (transactional) {
      producer.commitTransaction();
    }
    for (Map.Entry<String, Future<RecordMetadata>> record : sent.entrySet()) {
      RecordMetadata place = record.getValue().get();
      if (transactional) {
        report(place.partition(), place.offset(), record.getKey());
      }
    }
  }

  @Override
  void interrupt() {
    producer.close(Duration.ZERO);
  }

  @Override
  public void close() {
    abandon();
    producer.close(Duration.ZERO);
  }
}
