import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import java.io.ByteArrayOutputStream;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.kmirror.engine.Authorizer;
import org.kmirror.engine.Catalog;
import org.kmirror.engine.Engine;
import org.kmirror.engine.Host;
import org.kmirror.engine.HostException;
import org.kmirror.engine.Leadership;
import org.kmirror.engine.LogStore;
import org.kmirror.engine.MetadataLog;
import org.kmirror.engine.PartitionId;
import org.kmirror.engine.Result;

/**
 * A Java host that misuses the binding in every way that it must survive. Takes a source's address
 * and a topic there that holds the value "payload". {@code test_java_binding.py} runs it.
 */
final class BindingCheck implements MetadataLog {
  private static final Authorizer ANYONE = (operation, type, name) -> true;
  private static final int CREATE = 98;
  private static final int START = 99;
  // Outside the Basic Multilingual Plane, where JNI's own strings are not UTF-8.
  private static final String ODD_TEXT = "odd " + Character.toString(0x1F600);

  private final Map<String, byte[]> entries = new ConcurrentHashMap<>();
  private final Map<RecordKey, byte[]> records = new ConcurrentHashMap<>();
  private final BlockingQueue<String> stored = new LinkedBlockingQueue<>();
  private final CompletableFuture<ByteBuffer> batches = new CompletableFuture<>();
  private final CompletableFuture<LogStore.Appended> appended = new CompletableFuture<>();
  private volatile Callable<Object> describe;
  private volatile LocalTopic topic;
  private volatile Engine engine;

  public static void main(String[] arguments) throws Exception {
    new BindingCheck().run(arguments[0], arguments[1]);
    System.out.println("passed");
  }

  private void run(String source, String name) throws Exception {
    refuses(() -> start(Map.of("mirror.num.replica.fetchers", "x")), "mirror.num.replica.fetchers");
    refuses(() -> Catalog.of(List.of(new byte[1])), "corrupt");
    engine =
        start(
            Map.of(
                "mirror.failed.retry.max.backoff.ms", "100",
                "mirror.failed.retry.max.attempts", "1000"));
    refuses(() -> engine.handleAdmin(new byte[1], ANYONE).get(), "mirror admin");
    refuses(() -> tell(() -> engine.onRateShare("m", 2)), "share");

    byte[] create = request(CREATE, "m", 2, "bootstrap.servers", source, 0, new byte[4], 0);
    Authorizer broken = (operation, type, resource) -> 1 / (type - type) == 0;
    check(text(engine.handleAdmin(create, broken).get()).contains("not authorized"), "a refusal");
    engine.handleAdmin(create, ANYONE).get();
    check(Catalog.of(entries.values()).mirrors().equals(List.of("m")), "the mirror");

    describe = () -> null;
    engine.handleAdmin(request(START, "m", 0, 2, name, new byte[12], 0), ANYONE).get();
    Catalog catalog = Catalog.of(entries.values());
    check(catalog.gate(name, topic.id()) == Catalog.Gate.MIRRORED, "a closed gate");
    check(catalog.topicsOf("m").equals(List.of(name)), "the topic");
    survivesBrokenCalls();

    describe =
        () -> completedFuture(new LogStore.Description(0, 0, 0, List.of(), true, Optional.empty()));
    ByteBuffer shared = batches.get(60, TimeUnit.SECONDS);
    check(shared.isDirect() && shared.isReadOnly(), "a view of native memory");
    check(
        engine.metrics().get().stream().anyMatch(it -> "m".equals(it.labels().get("mirror"))),
        "the mirror's metrics");
    survivesClose(create, catalog);
    check(UTF_8.decode(shared).toString().contains("payload"), "the batches after the close");
    appended.complete(new LogStore.Appended(1, 1));
  }

  /** Each fails the partition, and the cause reaches its record. */
  private void survivesBrokenCalls() throws InterruptedException {
    awaitFailure(() -> null, "NullPointerException");
    awaitFailure(
        () -> {
          throw new StackOverflowError(ODD_TEXT);
        },
        "StackOverflowError: " + ODD_TEXT);
    awaitFailure(() -> completedFuture("no description"), "ClassCastException");
    awaitFailure(
        () ->
            completedFuture(new LogStore.Description(2, 1, 1, List.of(), false, Optional.empty())),
        "above its end");
    awaitFailure(() -> tell(engine::close), "cannot close an engine");
  }

  private void survivesClose(byte[] request, Catalog catalog) throws InterruptedException {
    PartitionId partition = new PartitionId(topic.name(), 0);
    Thread busy =
        new Thread(
            () -> {
              while (!engine.metrics().isCompletedExceptionally()) {
                engine.onCommitted(partition, 0);
                engine.metrics().exceptionally(closed -> null).join();
              }
            });
    busy.start();
    engine.close();
    busy.join();
    engine.close();
    engine.onCatalog(catalog);
    engine.onLeadershipLost(partition);
    refuses(() -> engine.handleAdmin(request, ANYONE).get(), "closed");
  }

  private void awaitFailure(Callable<Object> call, String cause) throws InterruptedException {
    describe = call;
    for (int writes = 0; writes < 100; writes++) {
      String record = stored.poll(60, TimeUnit.SECONDS);
      check(record != null, "another record");
      if (record.contains(cause)) {
        return;
      }
    }
    check(false, "a failure with " + cause);
  }

  private Engine start(Map<String, String> settings) {
    Object logs =
        Proxy.newProxyInstance(
            LogStore.class.getClassLoader(),
            new Class<?>[] {LogStore.class},
            (proxy, method, arguments) -> callLogs(method.getName(), arguments));
    return Engine.start(
        new Host("java", 0, settings, (LogStore) logs, false, this, null, null, null, null));
  }

  private Object callLogs(String method, Object[] arguments) throws Exception {
    return switch (method) {
      case "append" -> {
        batches.complete((ByteBuffer) arguments[2]);
        yield appended;
      }
      case "describe" -> describe.call();
      case "setWritable", "allowCompaction" -> completedFuture(null);
      case "holdCleanup" -> completedFuture(new LogStore.CleanupExtent(0, 0, List.of()));
      default -> completedFuture(List.of());
    };
  }

  @Override
  public CompletableFuture<Void> changeCatalog(CatalogChange change) {
    change.put().forEach(entry -> entries.put(entry.key(), entry.value()));
    engine.onCatalog(Catalog.of(entries.values()));
    return completedFuture(null);
  }

  @Override
  public CompletableFuture<List<Result<Optional<byte[]>>>> loadRecords(List<RecordKey> keys) {
    return completedFuture(List.of(Result.of(Optional.ofNullable(records.get(keys.get(0))))));
  }

  @Override
  public CompletableFuture<List<Result<Void>>> storeRecords(List<RecordWrite> writes) {
    records.put(writes.get(0).key(), writes.get(0).value());
    stored.add(text(writes.get(0).value()));
    return CompletableFuture.supplyAsync(() -> List.of(Result.ok()));
  }

  @Override
  public CompletableFuture<List<Result<Void>>> raiseLeaderEpochs(List<EpochBump> bumps) {
    return lead(bumps.get(0).atLeast());
  }

  @Override
  public CompletableFuture<List<Result<Optional<LocalTopic>>>> describeTopics(List<String> names) {
    return completedFuture(List.of(Result.of(Optional.ofNullable(topic))));
  }

  @Override
  public CompletableFuture<List<Result<Void>>> ensureTopics(List<LocalTopic> topics) {
    topic = topics.get(0);
    return lead(0);
  }

  private CompletableFuture<List<Result<Void>>> lead(int epoch) {
    engine.onLeadership(new Leadership(new PartitionId(topic.name(), 0), topic.id(), epoch));
    return completedFuture(List.of(Result.ok()));
  }

  /** An admin request of under 127 bytes. A field is text, raw bytes or a one-byte number. */
  private static byte[] request(int number, Object... fields) {
    ByteArrayOutputStream body = new ByteArrayOutputStream();
    for (Object field : fields) {
      if (field instanceof String text) {
        body.write(text.length() + 1);
        body.writeBytes(text.getBytes(UTF_8));
      } else if (field instanceof byte[] bytes) {
        body.writeBytes(bytes);
      } else {
        body.write((Integer) field);
      }
    }
    ByteBuffer carrier = ByteBuffer.allocate(body.size() + 6);
    carrier.putShort((short) number).putShort((short) 0).put((byte) (body.size() + 1));
    return carrier.put(body.toByteArray()).array();
  }

  private static String text(byte[] bytes) {
    return new String(bytes, UTF_8);
  }

  private static Object tell(Runnable action) {
    action.run();
    return null;
  }

  private static void refuses(Callable<Object> call, String cause) {
    try {
      call.call();
    } catch (Exception e) {
      String message = HostException.from(e).getMessage();
      check(message.contains(cause), cause + ", not " + message);
      return;
    }
    check(false, "a refusal with " + cause);
  }

  private static void check(boolean condition, String expected) {
    if (!condition) {
      throw new AssertionError("expected " + expected);
    }
  }
}
