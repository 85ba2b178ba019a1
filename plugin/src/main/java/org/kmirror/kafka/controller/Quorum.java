package org.kmirror.kafka.controller;

import java.lang.reflect.InvocationHandler;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsTopic;
import org.apache.kafka.common.message.CreatePartitionsResponseData.CreatePartitionsTopicResult;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicResult;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.apache.kafka.common.security.auth.KafkaPrincipal;
import org.apache.kafka.controller.ConfigurationControlManager;
import org.apache.kafka.controller.ControllerRequestContext;
import org.apache.kafka.controller.FeatureControlManager;
import org.apache.kafka.controller.ProducerIdControlManager;
import org.apache.kafka.controller.QuorumController;
import org.apache.kafka.controller.ReplicationControlManager;
import org.apache.kafka.image.writer.ImageWriterOptions;
import org.apache.kafka.metadata.PartitionRegistration;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.apache.kafka.server.common.MetadataVersion;
import org.apache.kafka.server.common.ProducerIdsBlock;
import org.apache.kafka.server.policy.CreateTopicPolicy;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.Proxies;
import org.kmirror.kafka.TopicIds;
import org.kmirror.kafka.state.StoredCatalog;

/**
 * The inside of Kafka's controller. No public call sets a topic's id or a leader epoch.
 *
 * <p>Every method but {@link #write}, {@link #read} and {@link #committedOffset} is for the
 * controller's thread.
 */
public final class Quorum {
  private static final Class<?> RESULT =
      Internals.type("org.apache.kafka.controller.ControllerResult");
  private static final Class<?> WRITE =
      Internals.type("org.apache.kafka.controller.QuorumController$ControllerWriteOperation");

  private static final Internals.Method<CompletableFuture<?>> APPEND =
      Internals.method(
          QuorumController.class,
          "appendWriteEvent",
          CompletableFuture.class,
          String.class,
          OptionalLong.class,
          WRITE);
  private static final Internals.Method<Object> GENERATE =
      Internals.method(WRITE, "generateRecordsAndResult", Object.class);
  private static final Internals.Method<Void> NOTE_OFFSET =
      Internals.method(WRITE, "processBatchEndOffset", void.class, long.class);
  private static final Internals.Method<Object> ATOMIC_RESULT =
      Internals.method(RESULT, "atomicOf", Object.class, List.class, Object.class);
  private static final Internals.Method<List<ApiMessageAndVersion>> RECORDS =
      Internals.method(RESULT, "records", List.class);
  private static final Internals.Method<Object> RESPONSE =
      Internals.method(RESULT, "response", Object.class);

  private static final Internals.Field<Integer> BATCH_RECORDS_MAX =
      Internals.field(QuorumController.class, "maxRecordsPerBatch", int.class);
  private static final Internals.Field<Object> CONFIGS =
      Internals.field(QuorumController.class, "configurationControl", Object.class);
  private static final Internals.Field<Object> FEATURES =
      Internals.field(QuorumController.class, "featureControl", Object.class);
  private static final Internals.Field<Object> TOPICS =
      Internals.field(QuorumController.class, "replicationControl", Object.class);
  private static final Internals.Field<Object> PRODUCER_IDS =
      Internals.field(QuorumController.class, "producerIdControlManager", Object.class);

  private static final Internals.Field<Map<ConfigResource, Map<String, String>>> SETTINGS =
      Internals.field(ConfigurationControlManager.class, "configData", Map.class);
  private static final Internals.Method<Object> ALTER_SETTINGS =
      Internals.grownMethod(
          ConfigurationControlManager.class,
          "incrementalAlterConfig",
          Object.class,
          ConfigResource.class,
          Map.class,
          boolean.class,
          boolean.class);
  private static final Internals.Method<MetadataVersion> METADATA_VERSION =
      Internals.method(
          FeatureControlManager.class, "metadataVersionOrThrow", MetadataVersion.class);
  private static final Internals.Method<Boolean> HAS_ELR =
      Internals.method(FeatureControlManager.class, "isElrFeatureEnabled", boolean.class);
  private static final Internals.Method<ProducerIdsBlock> NEXT_BLOCK =
      Internals.method(ProducerIdControlManager.class, "nextProducerBlock", ProducerIdsBlock.class);
  private static final Internals.Field<Short> DEFAULT_REPLICAS =
      Internals.field(ReplicationControlManager.class, "defaultReplicationFactor", short.class);
  private static final Internals.Field<Integer> DEFAULT_PARTITIONS =
      Internals.field(ReplicationControlManager.class, "defaultNumPartitions", int.class);
  private static final Internals.Field<Optional<CreateTopicPolicy>> CREATION_POLICY =
      Internals.field(ReplicationControlManager.class, "createTopicPolicy", Optional.class);
  private static final Internals.Method<Uuid> TOPIC_ID =
      Internals.method(ReplicationControlManager.class, "getTopicId", Uuid.class, String.class);
  private static final Internals.Method<PartitionRegistration> PARTITION =
      Internals.method(
          ReplicationControlManager.class,
          "getPartition",
          PartitionRegistration.class,
          Uuid.class,
          int.class);
  private static final Internals.Method<Object> CREATE_TOPICS =
      Internals.grownMethod(
          ReplicationControlManager.class,
          "createTopics",
          Object.class,
          ControllerRequestContext.class,
          CreateTopicsRequestData.class,
          Set.class,
          boolean.class);
  private static final Internals.Method<Object> CREATE_PARTITIONS =
      Internals.method(
          ReplicationControlManager.class,
          "createPartitions",
          Object.class,
          ControllerRequestContext.class,
          List.class);

  private static final ControllerRequestContext NO_REQUEST =
      new ControllerRequestContext(
          new RequestHeaderData(), KafkaPrincipal.ANONYMOUS, OptionalLong.empty());

  private final QuorumController controller;
  private final Members members;
  private final Staging staging = new Staging();

  Quorum(QuorumController controller, Members members) {
    this.controller = controller;
    this.members = members;
  }

  Members members() {
    return members;
  }

  Staging staging() {
    return staging;
  }

  /**
   * Runs {@code plan} on the controller's thread and writes its records atomically. It must not
   * throw, or the controller resigns. Completes once they, and all that it saw, are committed;
   * {@code offset} has then been told where in the log that is.
   */
  CompletableFuture<?> write(Supplier<List<ApiMessageAndVersion>> plan, LongConsumer offset) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          if (GENERATE.is(method)) {
            return ATOMIC_RESULT.call(null, plan.get(), null);
          }
          if (NOTE_OFFSET.is(method)) {
            offset.accept((Long) arguments[0]);
            return null;
          }
          return method.isDefault()
              ? InvocationHandler.invokeDefault(proxy, method, arguments)
              : method.invoke(plan, arguments);
        };
    return APPEND.call(controller, "kmirror", OptionalLong.empty(), Proxies.of(WRITE, handler));
  }

  /** Runs {@code look} on the active controller's thread. What it throws fails only the future. */
  <T> CompletableFuture<T> read(Supplier<T> look) {
    CompletableFuture<T> seen = new CompletableFuture<>();
    Supplier<List<ApiMessageAndVersion>> nothing =
        () -> {
          seen.completeAsync(look, Runnable::run);
          return List.of();
        };
    return write(nothing, offset -> {}).thenCompose(committed -> seen);
  }

  /** A committed offset of the metadata log, at or above that of every write so far. */
  public CompletableFuture<Long> committedOffset() {
    AtomicLong offset = new AtomicLong();
    return write(List::of, offset::set).thenApply(committed -> offset.get());
  }

  /** With more records than this in one write, the controller resigns. */
  int recordsMax() {
    return BATCH_RECORDS_MAX.get(controller);
  }

  Map<String, String> settings(ConfigResource resource) {
    return SETTINGS.get(CONFIGS.get(controller)).getOrDefault(resource, Map.of());
  }

  /** What Kafka's validation or the cluster's policy would say. The resource need not exist. */
  Optional<String> objection(ConfigResource resource, Map<String, Map.Entry<OpType, String>> ops) {
    boolean isNew = true;
    boolean forwarded = true;
    Object result = ALTER_SETTINGS.call(CONFIGS.get(controller), resource, ops, isNew, forwarded);
    return Optional.of((ApiError) RESPONSE.call(result))
        .filter(ApiError::isFailure)
        .map(ApiError::messageWithFallback);
  }

  int defaultReplicas() {
    return DEFAULT_REPLICAS.get(TOPICS.get(controller));
  }

  int defaultPartitions() {
    return DEFAULT_PARTITIONS.get(TOPICS.get(controller));
  }

  Optional<CreateTopicPolicy> creationPolicy() {
    return CREATION_POLICY.get(TOPICS.get(controller));
  }

  /** Null if there is no such topic. */
  Uuid topicId(String name) {
    return TOPIC_ID.call(TOPICS.get(controller), name);
  }

  /** Those of the topics that have these names now which by that catalog mirror or are paused. */
  Set<String> copiesAmong(StoredCatalog catalog, Predicate<String> names) {
    return catalog.copiesAmong(
        names, name -> Optional.ofNullable(topicId(name)).map(TopicIds::toEngine).orElse(null));
  }

  /** Null if there is no such partition. */
  PartitionRegistration partition(Uuid topicId, int partition) {
    return PARTITION.call(TOPICS.get(controller), topicId, partition);
  }

  /** The first that no broker has been given. */
  long nextProducerId() {
    return NEXT_BLOCK.call(PRODUCER_IDS.get(controller)).firstProducerId();
  }

  /** What decides the version and the fields of a record in this cluster. */
  ImageWriterOptions recordOptions() {
    Object features = FEATURES.get(controller);
    return new ImageWriterOptions.Builder(METADATA_VERSION.call(features))
        .setEligibleLeaderReplicasEnabled(HAS_ELR.call(features))
        .build();
  }

  /** The records with which Kafka would create the topic. The cluster's policy applies. */
  List<ApiMessageAndVersion> planCreation(String name, int partitions, int replicas) {
    CreateTopicsRequestData request = new CreateTopicsRequestData();
    request
        .topics()
        .add(
            new CreatableTopic()
                .setName(name)
                .setNumPartitions(partitions)
                .setReplicationFactor((short) replicas));
    Object result =
        CREATE_TOPICS.call(TOPICS.get(controller), NO_REQUEST, request, Set.of(), false);
    CreatableTopicResult answer =
        ((CreateTopicsResponseData) RESPONSE.call(result)).topics().find(name);
    check(name, answer.errorCode(), answer.errorMessage());
    return RECORDS.call(result);
  }

  /** The records with which Kafka would grow the topic. */
  List<ApiMessageAndVersion> planGrowth(String name, int partitions) {
    CreatePartitionsTopic request =
        new CreatePartitionsTopic().setName(name).setCount(partitions).setAssignments(null);
    Object result = CREATE_PARTITIONS.call(TOPICS.get(controller), NO_REQUEST, List.of(request));
    CreatePartitionsTopicResult answer =
        (CreatePartitionsTopicResult) ((List<?>) RESPONSE.call(result)).get(0);
    check(name, answer.errorCode(), answer.errorMessage());
    return RECORDS.call(result);
  }

  private static void check(String topic, short code, String message) {
    Errors error = Errors.forCode(code);
    if (error != Errors.NONE) {
      // Too few brokers are up to place the replicas.
      Kind kind = error == Errors.INVALID_REPLICATION_FACTOR ? Kind.RETRIABLE : Kind.FAILED;
      throw new HostException(
          kind, "Kafka refuses " + topic + ": " + (message == null ? error.message() : message));
    }
  }
}
