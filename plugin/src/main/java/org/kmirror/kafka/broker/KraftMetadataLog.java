package org.kmirror.kafka.broker;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.kafka.image.MetadataImage;
import org.apache.kafka.image.TopicImage;
import org.kmirror.engine.Catalog;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.MetadataLog;
import org.kmirror.engine.Result;
import org.kmirror.kafka.Futures;
import org.kmirror.kafka.TopicIds;
import org.kmirror.kafka.controller.EnsureTopic;
import org.kmirror.kafka.controller.Operation;
import org.kmirror.kafka.controller.Outcomes;
import org.kmirror.kafka.controller.RaiseEpoch;
import org.kmirror.kafka.controller.Replicas;
import org.kmirror.kafka.controller.WriteCatalogPart;
import org.kmirror.kafka.controller.WriteRecord;
import org.kmirror.kafka.log.ClusterMetadata;
import org.kmirror.kafka.rpc.Call;
import org.kmirror.kafka.state.CatalogPart;
import org.kmirror.kafka.state.KeyRing;
import org.kmirror.kafka.state.Slot;
import org.kmirror.kafka.state.StoredRecord;

/**
 * The engine's metadata in KRaft's log. Reads come from this broker's image. Writes go to the
 * active controller, and complete once the image shows them.
 */
final class KraftMetadataLog implements MetadataLog, ClusterMetadata {
  private static final int CALL_BYTES_MAX = 8 << 20;
  private static final long CATCH_UP_SECONDS = 15;

  private final Supplier<MetadataImage> latest;
  private final View view;
  private final Nodes nodes;
  private final KeyRing keys;
  private final Executor background;

  KraftMetadataLog(
      Supplier<MetadataImage> latest, View view, Nodes nodes, KeyRing keys, Executor background) {
    this.latest = latest;
    this.view = view;
    this.nodes = nodes;
    this.keys = keys;
    this.background = background;
  }

  @Override
  public CompletableFuture<Void> changeCatalog(CatalogChange change) {
    boolean seals = change.put().stream().anyMatch(CatalogEntry::secret);
    return CompletableFuture.supplyAsync(() -> plan(change), background)
        // The other brokers get a new key before they meet what it sealed.
        .thenCompose(writes -> seals ? nodes.greetAll().thenApply(done -> writes) : done(writes))
        .thenCompose(this::performInTurn);
  }

  private List<Operation> plan(CatalogChange change) {
    List<CatalogEntry> put = change.put().stream().map(this::sealed).toList();
    CatalogPart part = new CatalogPart(change.version(), put, change.removed());
    return CatalogWrites.plan(view.image(), part);
  }

  private CompletableFuture<Void> performInTurn(List<Operation> writes) {
    if (writes.isEmpty()) {
      return done(null);
    }
    return perform(writes.subList(0, 1))
        .thenCompose(
            results -> {
              HostException error = results.get(0).error();
              if (error == null) {
                return performInTurn(writes.subList(1, writes.size()));
              }
              throw error.kind() == Kind.UNSUPPORTED && writes.get(0) instanceof WriteCatalogPart
                  ? WriteCatalogPart.controllerIsOlder()
                  : error;
            });
  }

  private CatalogEntry sealed(CatalogEntry entry) {
    return entry.secret()
        ? new CatalogEntry(entry.key(), keys.seal(entry.key(), entry.value()), true)
        : entry;
  }

  @Override
  public CompletableFuture<List<Result<Optional<byte[]>>>> loadRecords(List<RecordKey> wanted) {
    return readEach(
        wanted,
        key -> {
          Slot slot = StoredRecord.slot(key);
          return StoredRecord.read(slot, view.settings(slot.resource())).map(RecordWrite::value);
        });
  }

  @Override
  public CompletableFuture<List<Result<Void>>> storeRecords(List<RecordWrite> writes) {
    return perform(writes.stream().map(WriteRecord::of).toList());
  }

  /**
   * Drops the obsolete records among those of the suspected topics. One that stays does no harm, so
   * nothing waits.
   */
  void dropObsoleteRecords(Catalog catalog, Predicate<UUID> suspect) {
    CompletableFuture.runAsync(
        () ->
            perform(
                StoredRecord.SHELVES.stream()
                    .flatMap(shelf -> StoredRecord.readAll(shelf, view.settings(shelf), suspect))
                    .filter(record -> catalog.isObsolete(record.key(), record.value()))
                    .map(WriteRecord::dropping)
                    .toList()),
        background);
  }

  @Override
  public CompletableFuture<List<Result<Void>>> raiseLeaderEpochs(List<EpochBump> bumps) {
    return perform(bumps.stream().map(RaiseEpoch::of).toList());
  }

  @Override
  public CompletableFuture<List<Result<Optional<LocalTopic>>>> describeTopics(List<String> names) {
    return readEach(names, this::describe);
  }

  private Optional<LocalTopic> describe(String name) {
    TopicImage topic = view.image().topics().getTopic(name);
    if (topic == null) {
      return Optional.empty();
    }
    int replicas = Replicas.fewest(topic.partitions().values().stream());
    UUID id = TopicIds.toEngine(topic.id());
    return Optional.of(new LocalTopic(name, id, topic.partitions().size(), replicas, 0));
  }

  @Override
  public CompletableFuture<List<Result<Void>>> ensureTopics(List<LocalTopic> topics) {
    List<EnsureTopic> steps = topics.stream().map(this::nextStep).toList();
    return perform(steps)
        .thenCompose(
            results ->
                Futures.all(
                    IntStream.range(0, topics.size())
                        .mapToObj(i -> finish(topics.get(i), steps.get(i), results.get(i)))
                        .toList()));
  }

  /** A count that is out of range goes as it is, for the controller to refuse. */
  private EnsureTopic nextStep(LocalTopic topic) {
    int reach = describe(topic.name()).map(LocalTopic::partitionCount).orElse(0) + EnsureTopic.STEP;
    int count = topic.partitionCount();
    int partitions = count > EnsureTopic.COUNT_MAX ? count : Math.min(count, reach);
    return new EnsureTopic(
        topic.name(), topic.id(), partitions, topic.replicas(), topic.firstEpoch());
  }

  private CompletableFuture<Result<Void>> finish(
      LocalTopic topic, EnsureTopic step, Result<Void> result) {
    return result.error() != null || step.partitions() == topic.partitionCount()
        ? done(result)
        : ensureTopics(List.of(topic)).thenApply(results -> results.get(0));
  }

  @Override
  public MetadataImage image() {
    return latest.get();
  }

  /** Sends the operations in as few calls as the limits allow. */
  @Override
  public CompletableFuture<List<Result<Void>>> perform(List<? extends Operation> operations) {
    List<CompletableFuture<List<Result<Void>>>> calls = new ArrayList<>();
    boolean mustShow = !operations.stream().allMatch(EnsureTopic.class::isInstance);
    List<byte[]> batch = new ArrayList<>();
    int bytes = 0;
    for (Operation operation : operations) {
      byte[] encoded = operation.encode();
      if (batch.size() == Operation.PER_CALL_MAX || bytes + encoded.length > CALL_BYTES_MAX) {
        calls.add(call(batch, mustShow));
        batch = new ArrayList<>();
        bytes = 0;
      }
      batch.add(encoded);
      bytes += encoded.length;
    }
    if (!batch.isEmpty()) {
      calls.add(call(batch, mustShow));
    }
    return Futures.all(calls).thenApply(parts -> parts.stream().flatMap(List::stream).toList());
  }

  /** If the call fails, so does each of its operations, and not those of other calls. */
  private CompletableFuture<List<Result<Void>>> call(List<byte[]> batch, boolean mustShow) {
    byte[] body = new Encoder().list(batch, Encoder::bytes).toBytes();
    return nodes
        .callController(Call.OPERATIONS, body)
        .thenApply(Outcomes::decode)
        .thenCompose(outcomes -> onceVisible(outcomes, mustShow))
        .exceptionally(e -> batch.stream().map(each -> Result.<Void>failure(e)).toList());
  }

  /**
   * A broker takes long over an image with many new partitions. New topics succeed even if it is
   * not done in time: they are committed, and to ask for them again does no harm.
   */
  private CompletableFuture<List<Result<Void>>> onceVisible(Outcomes outcomes, boolean mustShow) {
    return view.reached(outcomes.offset())
        .orTimeout(CATCH_UP_SECONDS, TimeUnit.SECONDS)
        .handle(
            (reached, timeout) -> {
              if (timeout != null && mustShow) {
                throw new HostException(
                    Kind.OUTCOME_UNKNOWN, "this broker lags behind the metadata log");
              }
              return outcomes.results();
            });
  }

  private static <K, V> CompletableFuture<List<Result<V>>> readEach(
      List<K> items, Function<K, V> read) {
    return Futures.all(
        items.stream().map(item -> Futures.settled(done(item).thenApply(read))).toList());
  }

  private static <T> CompletableFuture<T> done(T value) {
    return CompletableFuture.completedFuture(value);
  }
}
