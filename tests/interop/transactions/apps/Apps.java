import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Applications in a JVM of their own, so that a test can kill them along with their cluster.
 * Usage: Apps BOOTSTRAP_SERVERS RUN STATE_DIR KIND:NAME... The topics of each begin with its NAME,
 * and RUN tells what this process writes from what others did. harness/transactions/apps.py is the
 * other end.
 */
record Apps(String servers, String run, String stateDir) {
  /** Of each topic. */
  static final int PARTITIONS = 2;

  private static volatile boolean ending;

  public static void main(String[] args) {
    Apps apps = new Apps(args[0], args[1], args[2]);
    for (String app : List.of(args).subList(3, args.length)) {
      Thread thread = new Thread(() -> apps.runOrHalt(app.split(":")), app);
      Runtime.getRuntime().addShutdownHook(new Thread(() -> end(thread)));
      thread.start();
    }
  }

  /** False after SIGTERM, which lets each application finish its transaction. */
  static boolean running() {
    return !ending;
  }

  private static void end(Thread app) {
    ending = true;
    try {
      app.join();
    } catch (InterruptedException e) {
      halt(e);
    }
  }

  private void runOrHalt(String[] app) {
    try {
      switch (app[0]) {
        case "feed" -> Feed.run(this, app[1]);
        case "count" -> Count.start(this, app[1]);
        case "loop" -> Loop.run(this, app[1]);
        case "transfers" -> Transfers.run(this, app[1], app[2]);
        case "load" -> Load.run(this, app[1], Integer.parseInt(app[2]), app[3]);
        default -> throw new IllegalArgumentException(app[0]);
      }
    } catch (Exception | LinkageError e) {
      halt(e);
    }
  }

  static void halt(Throwable cause) {
    cause.printStackTrace();
    Runtime.getRuntime().halt(1);
  }

  /** An empty id gives one without transactions. */
  KafkaProducer<String, String> producer(String transactionalId) {
    Map<String, Object> config = new HashMap<>(Map.of("bootstrap.servers", servers));
    if (!transactionalId.isEmpty()) {
      config.put("transactional.id", transactionalId);
      // A failback waits for this long, if the disaster has left offsets in an open transaction.
      config.put("transaction.timeout.ms", 25_000);
    }
    var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
    if (!transactionalId.isEmpty()) {
      producer.initTransactions();
    }
    return producer;
  }
}
