package org.kmirror.kafka.sync;

import java.util.AbstractMap.SimpleEntry;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import kafka.server.ControllerServer;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.controller.ControllerRequestContext;
import org.apache.kafka.server.authorizer.AclDeleteResult;
import org.apache.kafka.server.authorizer.Authorizer;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Result;
import org.kmirror.engine.SyncTarget.Acl;
import org.kmirror.engine.SyncTarget.Group;
import org.kmirror.engine.SyncTarget.TopicConfigChange;
import org.kmirror.kafka.Futures;

/**
 * Changes topic configs and ACLs on the active controller. Kafka's validation and the cluster's
 * policies apply, as to any client's change.
 */
public final class ControllerSync {
  private final ControllerServer server;

  /** Takes a server whose controller exists. */
  public ControllerSync(ControllerServer server) {
    this.server = server;
  }

  /** Answers {@link Peers#callController}, whose sender must be a broker. It does not block. */
  public CompletableFuture<byte[]> serve(byte[] bytes) {
    if (!server.controller().isActive()) {
      throw new HostException(Kind.RETRIABLE, "this controller is not the active one");
    }
    Messages.Request request = Messages.decode(bytes);
    List<CompletableFuture<Void>> writes;
    if (request instanceof Messages.Configs configs) {
      writes = configs.items().stream().map(this::alter).toList();
    } else if (request instanceof Messages.Acls acls) {
      writes = acls.items().stream().map(acl -> alter(acl, acls.create())).toList();
    } else {
      throw Messages.unserved();
    }
    List<CompletableFuture<Result<List<Group>>>> results =
        writes.stream()
            .map(write -> Futures.settled(write.thenApply(done -> List.<Group>of())))
            .toList();
    return Futures.all(results).thenApply(Messages::encodeReply);
  }

  // Kafka takes all of a change or none, and a source may have a setting that it no longer knows.
  private CompletableFuture<Void> alter(TopicConfigChange change) {
    Map<String, Map.Entry<OpType, String>> all = new TreeMap<>();
    change.removed().forEach(name -> all.put(name, new SimpleEntry<>(OpType.DELETE, null)));
    change.set().forEach((name, value) -> all.put(name, Map.entry(OpType.SET, value)));
    return alter(change.topic(), all)
        .exceptionallyCompose(
            refused ->
                CompletableFuture.allOf(
                    all.keySet().stream()
                        .map(name -> alter(change.topic(), Map.of(name, all.get(name))))
                        .toArray(CompletableFuture<?>[]::new)));
  }

  private CompletableFuture<Void> alter(String topic, Map<String, Map.Entry<OpType, String>> ops) {
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    ControllerRequestContext context =
        new ControllerRequestContext(
            new InternalRequest(ApiKeys.INCREMENTAL_ALTER_CONFIGS), OptionalLong.empty());
    boolean validateOnly = false;
    boolean forwarded = true;
    return outcome(
        server
            .controller()
            .incrementalAlterConfigs(context, Map.of(resource, ops), validateOnly, forwarded),
        errors -> Optional.ofNullable(errors.get(resource).exception()),
        "Kafka refuses " + String.join(", ", ops.keySet()));
  }

  private CompletableFuture<Void> alter(Acl acl, boolean create) {
    Authorizer authorizer = Acls.authorizer(server.authorizerPlugin());
    String what = "Kafka refuses an ACL of " + acl.principal() + " on " + acl.resourceName();
    AclBinding binding;
    try {
      binding = Acls.toKafka(acl);
    } catch (IllegalArgumentException e) {
      return CompletableFuture.failedFuture(Answers.errorOf(e, what));
    }
    if (create) {
      var created =
          authorizer.createAcls(new InternalRequest(ApiKeys.CREATE_ACLS), List.of(binding));
      return outcome(created.get(0), result -> result.exception(), what);
    }
    var deleted =
        authorizer.deleteAcls(
            new InternalRequest(ApiKeys.DELETE_ACLS), List.of(binding.toFilter()));
    return outcome(deleted.get(0), ControllerSync::errorOf, what);
  }

  private static Optional<ApiException> errorOf(AclDeleteResult result) {
    return result
        .exception()
        .or(
            () ->
                result.aclBindingDeleteResults().stream()
                    .flatMap(each -> each.exception().stream())
                    .findAny());
  }

  private static <T> CompletableFuture<Void> outcome(
      CompletionStage<T> write, Function<T, Optional<ApiException>> refusal, String what) {
    return write
        .toCompletableFuture()
        .handle(
            (result, failure) -> {
              Throwable error = failure != null ? failure : refusal.apply(result).orElse(null);
              if (error != null) {
                throw Answers.errorOf(error, what);
              }
              return null;
            });
  }
}
