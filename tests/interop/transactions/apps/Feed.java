import org.apache.kafka.clients.producer.ProducerRecord;

/** Writes about 400 distinct values a second to NAME-input, without transactions. */
final class Feed {
  private static final int WORDS = 7;

  private Feed() {}

  /** A value is one of a few words, a space, and what makes it distinct. */
  static void run(Apps apps, String name) throws InterruptedException {
    try (var producer = apps.producer("")) {
      for (int number = 0; Apps.running(); number++) {
        String value = "word" + number % WORDS + " " + apps.run() + "-" + number;
        producer.send(new ProducerRecord<>(name + "-input", number % Apps.PARTITIONS, null, value));
        if (number % 10 == 0) {
          Thread.sleep(25);
        }
      }
    }
  }
}
