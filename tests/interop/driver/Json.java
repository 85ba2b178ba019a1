import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.kafka.common.TopicPartition;

/** Reads the arguments of commands. */
final class Json {
  private Json() {}

  static <T> List<T> list(JsonNode array, Function<JsonNode, T> read) {
    List<T> items = new ArrayList<>();
    array.forEach(item -> items.add(read.apply(item)));
    return items;
  }

  static List<String> strings(JsonNode array) {
    return list(array, JsonNode::asText);
  }

  static Map<String, String> stringMap(JsonNode object) {
    Map<String, String> map = new HashMap<>();
    object.properties().forEach(entry -> map.put(entry.getKey(), entry.getValue().textValue()));
    return map;
  }

  static TopicPartition partition(JsonNode object) {
    return new TopicPartition(object.get("topic").asText(), object.get("partition").asInt());
  }
}
