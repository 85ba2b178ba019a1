package org.kmirror.kafka.controller;

import java.lang.reflect.InvocationHandler;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import kafka.server.ControllerApis;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsTopic;
import org.apache.kafka.common.message.CreatePartitionsResponseData.CreatePartitionsTopicResult;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.controller.Controller;
import org.apache.kafka.controller.ControllerRequestContext;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.Proxies;
import org.kmirror.kafka.state.StoredCatalog;

/**
 * Keeps clients from adding partitions to a copy: the source would lack them, so it could never be
 * drained. Every such request ends in the controller's handler, forwarded or not, and has been
 * authorized when it gets here. {@link EnsureTopic} does not come this way.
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
          return Proxies.passOn(guard.kafka, method, arguments);
        };
    CONTROLLER.set(apis, Proxies.of(Controller.class, handler));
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

  private Set<String> copiesAmong(Stream<String> topics) {
    StoredCatalog catalog = StoredCatalog.read(quorum::settings);
    return quorum.copiesAmong(catalog, topics.collect(Collectors.toSet())::contains);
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
