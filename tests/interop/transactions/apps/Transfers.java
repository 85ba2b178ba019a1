import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * A teller writes each transfer to NAME-debits and NAME-credits, in one transaction. The key is the
 * teller and the run, and the values of those that it commits count up from 0. Some it aborts, and
 * some it leaves open for its next producer to abort.
 */
final class Transfers {
  private static final int ABORT_EVERY = 7;
  private static final int RESTART_EVERY = 45;

  private Transfers() {}

  static void run(Apps apps, String name, String teller) throws InterruptedException {
    String key = teller + "-" + apps.run();
    var producer = apps.producer(name + "-" + teller);
    int committed = 0;
    for (int round = 1; Apps.running(); round++) {
      if (round % RESTART_EVERY == 0) {
        write(producer, name, round, key, "aborted");
        producer.close();
        producer = apps.producer(name + "-" + teller);
      } else if (round % ABORT_EVERY == 0) {
        write(producer, name, round, key, "aborted");
        producer.abortTransaction();
      } else {
        write(producer, name, round, key, String.valueOf(committed++));
        producer.commitTransaction();
      }
      Thread.sleep(30);
    }
  }

  /** Successive transfers use other partitions, so that no one log shows their order. */
  private static void write(
      KafkaProducer<String, String> producer, String name, int round, String key, String value) {
    producer.beginTransaction();
    producer.send(new ProducerRecord<>(name + "-debits", round % Apps.PARTITIONS, key, value));
    producer.send(new ProducerRecord<>(name + "-credits", round / 3 % Apps.PARTITIONS, key, value));
    producer.flush();
  }
}
