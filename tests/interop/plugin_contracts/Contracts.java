import java.util.HexFormat;

/**
 * Usage: Contracts CONTROLLER.properties BROKER_1.properties BROKER_2.properties
 *
 * <p>Starts those nodes in this JVM, and runs the suites of {@code harnesses.cc} on them.
 */
final class Contracts {
  private final Brokers brokers;
  private final Clients clients;

  private Contracts(Brokers brokers) {
    this.brokers = brokers;
    clients = new Clients(brokers);
  }

  public static void main(String[] arguments) {
    int status = 1;
    try {
      Brokers brokers =
          new Brokers(new Node(arguments[0]), new Node(arguments[1]), new Node(arguments[2]));
      brokers.controller().start();
      brokers.startAll();
      status = new Contracts(brokers).runSuites();
    } catch (Throwable e) {
      e.printStackTrace();
    }
    Runtime.getRuntime().halt(status);
  }

  /** It is in the library that the plug-in has loaded as its own. */
  private native int runSuites();

  /** Does what a harness asks, in words with tabs between them. */
  String ask(String line) throws Exception {
    String[] words = line.split("\t");
    switch (words[0]) {
      case "reset" -> {
        brokers.startAll();
        clients.reset();
      }
      case "start" -> brokers.get(number(words[1])).start();
      case "stop" -> brokers.stop(number(words[1]));
      case "crash" -> brokers.crash(number(words[1]));
      case "create" -> clients.createTopic(words[1]);
      case "elect" -> clients.elect(words[1], number(words[2]), number(words[3]));
      case "clean" -> {
        clients.enableCleanup(words[1]);
        brokers.clean(words[1]);
      }
      case "upload" -> {
        clients.enableTiering(words[2]);
        brokers.get(number(words[1])).upload(words[2]);
      }
      case "produce" -> {
        return clients.produce(number(words[1]), words[2], HexFormat.of().parseHex(words[3]));
      }
      case "fetchOffset" -> {
        return clients.fetchOffset(words[1], words[2], number(words[3]));
      }
      case "commitOffset" -> clients.commitOffset(words[1], words[2], number(words[3]));
      case "join" -> clients.join(words[1], words[2]);
      case "leave" -> clients.leave(words[1]);
      case "initTransactions" -> clients.initTransactions(words[1]);
      case "addScramUser" -> clients.addScramUser(words[1], words[2]);
      case "describeUserQuotas" -> {
        return clients.describeUserQuotas(words[1]);
      }
      default -> throw new IllegalArgumentException(line);
    }
    return "";
  }

  private static int number(String word) {
    return Integer.parseInt(word);
  }
}
