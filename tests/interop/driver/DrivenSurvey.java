import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A consumer of many partitions at once. Each answer is a list in the order of the partitions. */
final class DrivenSurvey implements Driver.Client {
  private final KafkaConsumer<String, String> consumer;

  DrivenSurvey(Map<String, Object> config) {
    consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
  }

  @Override
  public Object run(String action, JsonNode command) {
    List<TopicPartition> partitions = Json.list(command.get("partitions"), Json::partition);
    switch (action) {
      case "starts":
        return each(partitions, consumer.beginningOffsets(partitions)::get);
      case "ends":
        return each(partitions, consumer.endOffsets(partitions)::get);
      case "committed":
        var offsets = consumer.committed(Set.copyOf(partitions));
        return each(partitions, p -> offsets.get(p) == null ? -1 : offsets.get(p).offset());
      case "read":
        return each(partitions, read(partitions, command)::get);
      case "consume":
        var records = read(partitions, command);
        consumer.commitSync();
        return each(partitions, records::get);
      default:
        throw new IllegalArgumentException(action);
    }
  }

  private static List<Object> each(
      List<TopicPartition> partitions, Function<TopicPartition, Object> answer) {
    return partitions.stream().map(answer).toList();
  }

  /** Reads each partition to its end, or until it has given the command's count of records. */
  private Map<TopicPartition, List<Object>> read(
      List<TopicPartition> partitions, JsonNode command) {
    Map<TopicPartition, List<Object>> records = new HashMap<>();
    partitions.forEach(partition -> records.put(partition, new ArrayList<>()));
    consumer.assign(partitions);
    Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
    int count = command.path("count").asInt(Integer.MAX_VALUE);
    Instant deadline = Instant.now().plusSeconds(command.get("timeout").asLong());
    List<TopicPartition> unread = new ArrayList<>(partitions);
    while (!unread.isEmpty()) {
      if (Instant.now().isAfter(deadline)) {
        throw new TimeoutException("the consumer stalled before the end of " + unread);
      }
      for (ConsumerRecord<String, String> r : consumer.poll(Duration.ofMillis(20))) {
        var fields = Arrays.asList(r.partition(), r.offset(), r.key(), r.value());
        records.get(new TopicPartition(r.topic(), r.partition())).add(fields);
      }
      for (TopicPartition p : List.copyOf(unread)) {
        if (records.get(p).size() >= count || consumer.position(p) >= ends.get(p)) {
          unread.remove(p);
          consumer.pause(List.of(p));
        }
      }
    }
    return records;
  }

  @Override
  public void close() {
    consumer.close(CloseOptions.timeout(Duration.ZERO));
  }
}
