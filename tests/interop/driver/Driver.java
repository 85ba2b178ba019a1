import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;

/**
 * Kafka's own clients and tools in one long-lived JVM, because starting a JVM costs more than most
 * tests do. Each line of input is a JSON command, and gets one line of JSON in answer.
 * harness/java.py is the other end.
 */
final class Driver {
  /** A client that stays open between commands. */
  interface Client {
    Object run(String action, JsonNode command) throws Exception;

    void close();
  }

  private final Map<Integer, Client> clients = new HashMap<>();
  private final Tools tools = new Tools();

  public static void main(String[] args) throws IOException {
    // Tools takes System.out over.
    PrintStream answers = System.out;
    Driver driver = new Driver();
    ObjectMapper json = new ObjectMapper();
    var commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      answers.write(json.writeValueAsBytes(driver.answer(json.readTree(line))));
      answers.println();
    }
    Runtime.getRuntime().halt(0);
  }

  private Map<String, Object> answer(JsonNode command) {
    try {
      return Collections.singletonMap("result", run(command));
    } catch (Exception e) {
      Throwable cause = e instanceof ExecutionException ? e.getCause() : e;
      return Map.of("error", cause.toString());
    }
  }

  private Object run(JsonNode command) throws Exception {
    String action = command.get("action").asText();
    int id = command.path("client").asInt();
    switch (action) {
      case "tool":
        return tools.run(command.get("main").asText(), Json.strings(command.get("arguments")));
      case "open":
        clients.put(id, open(command.get("kind").asText(), command.get("settings")));
        return null;
      case "close":
        clients.remove(id).close();
        return null;
      default:
        return clients.get(id).run(action, command);
    }
  }

  private static Client open(String kind, JsonNode settings) throws Exception {
    Map<String, Object> config = new HashMap<>(Json.stringMap(settings));
    switch (kind) {
      case "admin":
        return new DrivenAdmin(config);
      case "producer":
        return new DrivenProducer(config);
      case "consumer":
        return new DrivenConsumer(config);
      case "survey":
        return new DrivenSurvey(config);
      case "writer":
        return new BackgroundWriter(config);
      case "job":
        return new BackgroundJob(config);
      case "reader":
        return new BackgroundReader(config);
      case "jmx":
        return new DrivenJmx(Json.stringMap(settings));
      default:
        throw new IllegalArgumentException(kind);
    }
  }
}
