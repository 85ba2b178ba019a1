import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.apache.kafka.image.MetadataImage;

/** Brokers 1 and 2, and their controller. */
record Brokers(Node controller, Node first, Node second) {
  private interface Work {
    void run() throws Exception;
  }

  Node get(int id) {
    return all().get(id - 1);
  }

  List<Node> all() {
    return List.of(first, second);
  }

  /** Starts those that are down, and waits until every replica is in sync. */
  void startAll() throws Exception {
    Future<?> other = inBackground(second::start);
    first.start();
    other.get();
    for (Node node : all()) {
      Waiting.until("every replica to be in sync", () -> isWhole(node.image()));
    }
  }

  void stop(int id) throws Exception {
    beginStop(id).get();
  }

  /** Both come back with the files that a kill would have left. The leader keeps its partitions. */
  void crash(int leader) throws Exception {
    for (Node node : all()) {
      node.takeSnapshot();
    }
    Future<?> follower = beginStop(otherThan(leader));
    shutDown(leader);
    follower.get();
    for (Node node : all()) {
      node.restoreSnapshot();
    }
    startAll();
  }

  void clean(String topic) throws Exception {
    for (Node node : all()) {
      node.clean(topic);
    }
  }

  private void shutDown(int id) throws Exception {
    get(id).stop();
    controller.endSessionOf(id);
  }

  /** Returns once the other broker knows. */
  private Future<?> beginStop(int id) throws Exception {
    Future<?> stop = inBackground(() -> shutDown(id));
    Node other = get(otherThan(id));
    Waiting.until("broker " + id + " to leave", () -> other.image().cluster().broker(id).fenced());
    return stop;
  }

  private static int otherThan(int id) {
    return id == 1 ? 2 : 1;
  }

  private static boolean isWhole(MetadataImage image) {
    return image.cluster().brokers().values().stream().filter(it -> !it.fenced()).count() == 2
        && image.topics().topicsById().values().stream()
            .flatMap(topic -> topic.partitions().values().stream())
            .allMatch(it -> it.hasLeader() && it.isr.length == it.replicas.length);
  }

  private static Future<?> inBackground(Work work) {
    FutureTask<?> task =
        new FutureTask<>(
            () -> {
              work.run();
              return null;
            });
    new Thread(task).start();
    return task;
  }
}
