package org.kmirror.kafka.controller;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import kafka.server.ControllerApis;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsTopic;
import org.apache.kafka.common.message.CreatePartitionsResponseData.CreatePartitionsTopicResult;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.apache.kafka.controller.Controller;
import org.apache.kafka.controller.ControllerRequestContext;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.state.StoredCatalog;

/**
 * Keeps clients from adding partitions to a copy: the source would lack them, so it could never be
 * drained. Nor may they turn on its {@link Tiering}. Every such request ends in the controller's
 * handler, forwarded or not, and has been authorized when it gets here. {@link EnsureTopic} does
 * not come this way.
 */
record CopyGuard(Controller kafka, Quorum quorum) {
  private static final Internals.Field<Controller> CONTROLLER =
      Internals.field(ControllerApis.class, "controller", Controller.class);
  private static final Internals.Method<CompletableFuture<?>> CREATE_PARTITIONS =
      Internals.method(
          Controller.class,
          "createPartitions",
          CompletableFuture.class,
          ControllerRequestContext.class,
          List.class,
          boolean.class);
  private static final List<Internals.Method<CompletableFuture<Map<ConfigResource, ApiError>>>>
      ALTER_CONFIGS =
          List.of(alteration("incrementalAlterConfigs"), alteration("legacyAlterConfigs"));

  /** Takes a handler that has yet to serve a request. */
  @SuppressWarnings("unchecked")
  static void installIn(ControllerApis apis, Quorum quorum) {
    CopyGuard guard = new CopyGuard(CONTROLLER.get(apis), quorum);
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          if (CREATE_PARTITIONS.is(method)) {
            return guard.createPartitions(
                (ControllerRequestContext) arguments[0],
                (List<CreatePartitionsTopic>) arguments[1],
                (Boolean) arguments[2]);
          }
          for (var alteration : ALTER_CONFIGS) {
            if (alteration.is(method)) {
              return guard.alterConfigs(
                  (Map<ConfigResource, Map<String, ?>>) arguments[1],
                  allowed -> {
                    arguments[1] = allowed;
                    return alteration.call(guard.kafka, arguments);
                  });
            }
          }
          try {
            return method.invoke(guard.kafka, arguments);
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
        };
    Class<?>[] types = {Controller.class};
    CONTROLLER.set(
        apis, (Controller) Proxy.newProxyInstance(types[0].getClassLoader(), types, handler));
  }

  private CompletableFuture<List<CreatePartitionsTopicResult>> createPartitions(
      ControllerRequestContext context, List<CreatePartitionsTopic> topics, boolean validateOnly) {
    return quorum
        .read(() -> copiesAmong(topics.stream().map(CreatePartitionsTopic::name)))
        .thenCompose(
            copies -> {
              List<CreatePartitionsTopic> others =
                  topics.stream().filter(topic -> !copies.contains(topic.name())).toList();
              return kafka
                  .createPartitions(context, others, validateOnly)
                  .thenApply(results -> withRefusals(results, copies));
            });
  }

  private CompletableFuture<Map<ConfigResource, ApiError>> alterConfigs(
      Map<ConfigResource, Map<String, ?>> changes,
      Function<Map<ConfigResource, ?>, CompletableFuture<Map<ConfigResource, ApiError>>> alter) {
    List<ConfigResource> tiered =
        changes.keySet().stream()
            .filter(it -> it.type() == ConfigResource.Type.TOPIC && Tiering.isOnIn(changes.get(it)))
            .toList();
    if (tiered.isEmpty()) {
      return alter.apply(changes);
    }
    return quorum
        .read(() -> copiesAmong(tiered.stream().map(ConfigResource::name)))
        .thenCompose(
            copies -> {
              Map<ConfigResource, ApiError> results = new HashMap<>();
              tiered.stream()
                  .filter(topic -> copies.contains(topic.name()))
                  .forEach(topic -> results.put(topic, refusalOfTiering(topic.name())));
              Map<ConfigResource, ?> others = new HashMap<>(changes);
              others.keySet().removeAll(results.keySet());
              return alter.apply(others).thenAccept(results::putAll).thenApply(done -> results);
            });
  }

  private Set<String> copiesAmong(Stream<String> topics) {
    StoredCatalog catalog = StoredCatalog.read(quorum.settings(StoredCatalog.SLOT.resource()));
    return quorum.copiesAmong(catalog, topics.collect(Collectors.toSet())::contains);
  }

  private static <T> Internals.Method<CompletableFuture<T>> alteration(String name) {
    return Internals.grownMethod(
        Controller.class,
        name,
        CompletableFuture.class,
        ControllerRequestContext.class,
        Map.class,
        boolean.class,
        boolean.class);
  }

  private static ApiError refusalOfTiering(String topic) {
    return new ApiError(
        Errors.POLICY_VIOLATION,
        topic + " is a read-only mirror, which cannot use tiered storage; stop the mirror first");
  }

  private static List<CreatePartitionsTopicResult> withRefusals(
      List<CreatePartitionsTopicResult> results, Set<String> copies) {
    return Stream.concat(results.stream(), copies.stream().map(CopyGuard::refusal)).toList();
  }

  private static CreatePartitionsTopicResult refusal(String topic) {
    return new CreatePartitionsTopicResult()
        .setName(topic)
        .setErrorCode(Errors.POLICY_VIOLATION.code())
        .setErrorMessage(
            topic + " is a read-only mirror; add partitions on its source, or stop the mirror");
  }
}
