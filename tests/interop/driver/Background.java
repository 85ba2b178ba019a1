import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** An application that works on a thread of its own, round after round, while a test goes on. */
abstract class Background implements Driver.Client {
  private static final long PAUSE_MS = 150;

  private final List<Object> records = Collections.synchronizedList(new ArrayList<>());
  private Thread thread;
  private volatile boolean ending;
  private volatile Exception failure;

  /** One round of work. The arguments are those of the start command. */
  abstract void work(JsonNode arguments) throws Exception;

  /** Makes a round that is waiting for its cluster give up. */
  abstract void interrupt();

  /** Adds a record to those that the test is told of. */
  final void report(int partition, long offset, String value) {
    records.add(Arrays.asList(partition, offset, null, value));
  }

  @Override
  public final Object run(String action, JsonNode command) throws Exception {
    switch (action) {
      case "start":
        thread = new Thread(() -> repeat(command));
        thread.start();
        return null;
      case "count":
        throwFailure();
        return records.size();
      case "finish":
        ending = true;
        thread.join();
        throwFailure();
        return records;
      case "abandon":
        abandon();
        return records;
      default:
        throw new IllegalArgumentException(action);
    }
  }

  /** Ends the work at once, whatever has become of the cluster. */
  final void abandon() {
    ending = true;
    if (thread == null || !thread.isAlive()) {
      return;
    }
    interrupt();
    // A commit that waits for its coordinator may not notice that its producer is closed.
    thread.interrupt();
    try {
      thread.join();
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  private void repeat(JsonNode arguments) {
    try {
      while (!ending) {
        work(arguments);
        Thread.sleep(arguments.path("pause_ms").asLong(PAUSE_MS));
      }
    } catch (Exception e) {
      failure = e;
    }
  }

  private void throwFailure() throws Exception {
    if (failure != null) {
      throw failure;
    }
  }
}
