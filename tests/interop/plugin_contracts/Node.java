import java.io.IOException;
import java.lang.reflect.AccessibleObject;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.Lock;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import kafka.server.BrokerServer;
import kafka.server.ControllerServer;
import kafka.server.KafkaConfig;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.controller.BrokerIdAndEpoch;
import org.apache.kafka.image.MetadataImage;
import org.apache.kafka.server.log.remote.storage.RemoteLogManager;
import org.apache.kafka.storage.internals.log.LogCleaner;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import scala.Option;

/**
 * Kafka with the plug-in, as the launcher runs it, but in this JVM, where a restart is far quicker.
 * Neither offers what a test needs for that, so this calls their private methods.
 */
final class Node {
  private final String properties;
  private final KafkaConfig config;
  private final Path data;
  private final Path snapshot;
  // An org.kmirror.kafka.KafkaNode, or null while it is down.
  private volatile Object running;

  Node(String properties) throws IOException {
    this.properties = properties;
    config = readConfig();
    data = Path.of(config.logDirs().get(0));
    snapshot = Path.of(data + "-snapshot");
  }

  /** Does nothing if it runs. */
  void start() throws Exception {
    if (running == null) {
      Class<?> type = Class.forName("org.kmirror.kafka.KafkaNode");
      var constructor = open(type.getDeclaredConstructor(KafkaConfig.class, String.class));
      Object node = constructor.newInstance(readConfig(), properties);
      call(node, "start");
      running = node;
    }
  }

  void stop() throws Exception {
    Object node = running;
    running = null;
    call(node, "shutDown");
  }

  int port() {
    return config.dataPlaneListeners().head().port();
  }

  MetadataImage image() throws Exception {
    return broker().metadataCache().currentImage();
  }

  /** For a controller, which would refuse that broker's next start until its session expired. */
  void endSessionOf(int broker) throws Exception {
    Object cluster = call(((ControllerServer) role("controller")).controller(), "clusterControl");
    Object tracker = call(call(cluster, "heartbeatManager"), "tracker");
    Set<?> sessions = ((Map<?, ?>) field(tracker, "contactTimes")).keySet();
    sessions.removeIf(session -> ((BrokerIdAndEpoch) session).id() == broker);
  }

  /** Copies the files that it would leave if it were killed now. */
  void takeSnapshot() throws IOException {
    Files.createDirectory(snapshot);
    for (Path entry : entriesOf(data)) {
      copy(entry, snapshot.resolve(entry.getFileName()));
    }
  }

  /** Undoes all that a clean shutdown has written since the snapshot. */
  void restoreSnapshot() throws IOException {
    for (Path entry : entriesOf(data)) {
      Utils.delete(entry.toFile());
    }
    for (Path entry : entriesOf(snapshot)) {
      Files.move(entry, data.resolve(entry.getFileName()));
    }
    Files.delete(snapshot);
  }

  /** Runs retention and the cleaner once, on a log that has the settings for both. */
  void clean(String topic) throws Exception {
    UnifiedLog log = broker().logManager().getLog(new TopicPartition(topic, 0)).orElseThrow();
    Waiting.until("the settings of " + topic, () -> log.config().compact);
    // Neither touches the active segment.
    if (log.activeSegment().size() > 0) {
      log.roll();
    }
    call(broker().logManager(), "cleanupLogs");
    LogCleaner.CleanerThread cleaner = broker().logManager().cleaner().new CleanerThread(1);
    Waiting.until("the cleaner", () -> !(Boolean) call(cleaner, "tryCleanFilthiestLog"));
  }

  /** Has Kafka try to upload every segment, and then applies local retention. */
  void upload(String topic) throws Exception {
    TopicPartition partition = new TopicPartition(topic, 0);
    UnifiedLog log = broker().logManager().getLog(partition).orElseThrow();
    RemoteLogManager remote = broker().remoteLogManagerOpt().get();
    Map<?, ?> tasks = (Map<?, ?>) field(remote, "leaderCopyRLMTasks");
    TopicIdPartition id = new TopicIdPartition(log.topicId().orElseThrow(), partition);
    Waiting.until(
        "the tier of " + topic, () -> remote.isPartitionReady(partition) && tasks.containsKey(id));
    if (log.activeSegment().size() > 0) {
      log.roll();
    }
    // Not by way of the plug-in, which would leave out a run that it can only refuse.
    Object tier = field(broker().replicaManager().onlinePartition(partition).get(), "tier");
    Object uploads = field(tier, "uploads");
    Lock running = (Lock) field(uploads, "running");
    Runnable task = (Runnable) field(tasks.get(id), "rlmTask");
    Executor threads = (Executor) field(field(remote, "rlmCopyThreadPool"), "scheduledThreadPool");
    running.lock();
    try {
      open(uploads
              .getClass()
              .getDeclaredMethod("run", Runnable.class, Executor.class, BooleanSupplier.class))
          .invoke(uploads, task, threads, (BooleanSupplier) () -> true);
    } finally {
      running.unlock();
    }
    Waiting.until(
        "local retention",
        () -> {
          call(tier, "drain");
          // An earlier leader's segments may have ended elsewhere.
          List<LogSegment> left = log.logSegments();
          return left.size() == 1
              || left.get(1).baseOffset() > log.highestOffsetInRemoteStorage() + 1;
        });
  }

  private KafkaConfig readConfig() throws IOException {
    return KafkaConfig.fromProps(Utils.loadProps(properties), false);
  }

  private BrokerServer broker() throws Exception {
    return (BrokerServer) role("broker");
  }

  private Object role(String name) throws Exception {
    return ((Option<?>) call(field(running, "server"), name)).get();
  }

  // The metadata log is synced at each write, so a kill would leave it as a shutdown does.
  private static List<Path> entriesOf(Path folder) throws IOException {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.filter(entry -> !entry.endsWith("__cluster_metadata-0")).toList();
    }
  }

  private static void copy(Path from, Path to) throws IOException {
    // The folder of a deleted topic, which may go at any moment.
    if (from.toString().endsWith("-delete")) {
      return;
    }
    try {
      Files.copy(from, to);
    } catch (NoSuchFileException renamedMeanwhile) {
      return;
    }
    if (Files.isDirectory(from)) {
      for (Path entry : entriesOf(from)) {
        copy(entry, to.resolve(entry.getFileName()));
      }
    }
  }

  private static Object call(Object owner, String method) throws Exception {
    return open(owner.getClass().getDeclaredMethod(method)).invoke(owner);
  }

  private static Object field(Object owner, String name) throws Exception {
    return open(owner.getClass().getDeclaredField(name)).get(owner);
  }

  private static <T extends AccessibleObject> T open(T member) {
    member.setAccessible(true);
    return member;
  }
}
