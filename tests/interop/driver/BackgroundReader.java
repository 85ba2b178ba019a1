import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A member of a group, which reports each record before it commits it. */
final class BackgroundReader extends Background {
  private final KafkaConsumer<String, String> consumer;

  BackgroundReader(Map<String, Object> config) {
    consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
  }

  @Override
  void work(JsonNode arguments) {
    if (consumer.subscription().isEmpty()) {
      consumer.subscribe(List.of(arguments.get("topic").asText()));
    }
    ConsumerRecords<String, String> records = consumer.poll(Duration.ofMillis(100));
    if (records.isEmpty()) {
      return;
    }
    records.forEach(record -> report(record.partition(), record.offset(), record.value()));
    try {
      consumer.commitSync();
    } catch (CommitFailedException | RebalanceInProgressException expected) {
      // The member was too slow for its session. It joins again, and reads these once more.
    }
  }

  @Override
  void interrupt() {
    consumer.wakeup();
  }

  @Override
  public void close() {
    abandon();
    consumer.close(CloseOptions.timeout(Duration.ofSeconds(1)));
  }
}
