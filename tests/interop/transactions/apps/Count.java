import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.Stores;

/**
 * A Kafka Streams job that counts the values of NAME-input by their first word, through a
 * repartition topic and a state store. For each value, NAME-output gets the count and the value, so
 * that a value lost and another counted twice do not cancel out.
 */
final class Count {
  private Count() {}

  static void start(Apps apps, String name) {
    StreamsBuilder builder = new StreamsBuilder();
    builder
        .<String, String>stream(name + "-input")
        .groupBy((key, value) -> firstWord(value), Grouped.as("words"))
        .aggregate(
            () -> "0",
            (word, value, last) -> (Long.parseLong(firstWord(last)) + 1) + " " + value,
            Materialized.<String, String>as(Stores.inMemoryKeyValueStore("counts"))
                .withCachingDisabled())
        .toStream()
        .to(name + "-output");
    KafkaStreams streams = new KafkaStreams(builder.build(), settings(apps, name));
    streams.setUncaughtExceptionHandler(
        cause -> {
          Apps.halt(cause);
          return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
        });
    Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
    streams.start();
  }

  private static String firstWord(String text) {
    return text.split(" ")[0];
  }

  private static Properties settings(Apps apps, String name) {
    Properties settings = new Properties();
    settings.put("application.id", name);
    settings.put("bootstrap.servers", apps.servers());
    settings.put("commit.interval.ms", "100");
    settings.put("default.key.serde", Serdes.StringSerde.class);
    settings.put("default.value.serde", Serdes.StringSerde.class);
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("state.dir", apps.stateDir());
    // The least that a broker allows. A killed job stays in its group for that long.
    settings.put("session.timeout.ms", "6000");
    settings.put("heartbeat.interval.ms", "500");
    return settings;
  }
}
