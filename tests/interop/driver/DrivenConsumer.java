import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.serialization.StringDeserializer;

/** The commands of a consumer. */
final class DrivenConsumer implements Driver.Client {
  private final KafkaConsumer<String, String> consumer;

  DrivenConsumer(Map<String, Object> config) {
    consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
  }

  @Override
  public Object run(String action, JsonNode command) {
    switch (action) {
      case "subscribe":
        consumer.subscribe(List.of(command.get("topic").asText()));
        return null;
      case "assign":
        consumer.assign(List.of(Json.partition(command)));
        return null;
      case "seek":
        var epoch = Optional.of(command.get("epoch").asInt());
        var position = new OffsetAndMetadata(command.get("offset").asLong(), epoch, "");
        consumer.seek(Json.partition(command), position);
        return null;
      case "read":
        return poll(command, records -> records.size() >= command.get("count").asInt());
      case "read_to_end":
        return poll(command, records -> atEnd());
      case "commit":
        consumer.commitSync();
        return null;
      default:
        throw new IllegalArgumentException(action);
    }
  }

  private List<Object> poll(JsonNode command, Predicate<List<Object>> done) {
    Instant deadline = Instant.now().plusSeconds(command.get("timeout").asLong());
    List<Object> records = new ArrayList<>();
    while (!done.test(records)) {
      if (Instant.now().isAfter(deadline)) {
        throw new TimeoutException("the consumer stalled after " + records.size() + " records");
      }
      for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofMillis(100))) {
        records.add(
            Arrays.asList(record.partition(), record.offset(), record.key(), record.value()));
      }
    }
    return records;
  }

  private boolean atEnd() {
    for (TopicPartition partition : consumer.assignment()) {
      if (consumer.currentLag(partition).orElse(1) > 0) {
        return false;
      }
    }
    return !consumer.assignment().isEmpty();
  }

  @Override
  public void close() {
    consumer.close(CloseOptions.timeout(Duration.ofSeconds(5)));
  }
}
