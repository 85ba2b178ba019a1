package org.kmirror.kafka.sync;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import kafka.server.ControllerServer;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.requests.ApiError;
import org.apache.kafka.controller.Controller;
import org.apache.kafka.controller.ControllerRequestContext;
import org.apache.kafka.server.authorizer.AclDeleteResult;
import org.apache.kafka.server.authorizer.Authorizer;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Result;
import org.kmirror.engine.SyncTarget.Acl;
import org.kmirror.engine.SyncTarget.ConfigChange;
import org.kmirror.engine.SyncTarget.Group;
import org.kmirror.engine.SyncTarget.Quota;
import org.kmirror.engine.SyncTarget.Resources;
import org.kmirror.engine.SyncTarget.TopicProposal;
import org.kmirror.engine.Values;
import org.kmirror.kafka.Futures;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.controller.Quorum;
import org.kmirror.kafka.controller.Rehearsal;

/**
 * Checks and changes configs, ACLs and quotas on the active controller. Kafka's validation and the
 * cluster's policies apply, as to any client's change.
 */
public final class ControllerSync {
  private static final Internals.Method<CompletableFuture<Map<ConfigResource, ApiError>>> ALTER =
      Internals.grownMethod(
          Controller.class,
          "incrementalAlterConfigs",
          CompletableFuture.class,
          ControllerRequestContext.class,
          Map.class,
          boolean.class,
          boolean.class);

  private final ControllerServer server;
  private final Quorum quorum;
  private final Rehearsal rehearsal;

  /** Takes a server whose controller exists. */
  public ControllerSync(ControllerServer server, Quorum quorum, Rehearsal rehearsal) {
    this.server = server;
    this.quorum = quorum;
    this.rehearsal = rehearsal;
  }

  /** Answers {@link Peers#callController}, whose sender must be a broker. It does not block. */
  public CompletableFuture<byte[]> serve(byte[] bytes) {
    if (!server.controller().isActive()) {
      throw new HostException(Kind.RETRIABLE, "this controller is not the active one");
    }
    Messages.Request request = Messages.decode(bytes);
    if (request instanceof Messages.Configs configs) {
      return replyTo(configs.items().stream().map(change -> alter(configs.type(), change)));
    }
    if (request instanceof Messages.Acls acls) {
      return replyTo(acls.items().stream().map(acl -> alter(acl, acls.create())));
    }
    if (request instanceof Messages.Quotas quotas) {
      return replyWithOffset(quotas.items().stream().map(quota -> alter(quota, quotas.set())));
    }
    if (request instanceof Messages.Proposals proposals) {
      return Futures.all(proposals.items().stream().map(this::check).toList())
          .thenApply(results -> Messages.encodeReply(results, Encoder::settings));
    }
    if (request instanceof Messages.Inventory) {
      boolean open = Acls.areOpenWithout(server.authorizerPlugin());
      Resources own = new Resources(open, List.of(), List.of(), List.of());
      return CompletableFuture.completedFuture(Values.put(new Encoder(), own).toBytes());
    }
    throw Messages.unserved();
  }

  private static CompletableFuture<byte[]> replyTo(Stream<CompletableFuture<Void>> writes) {
    return Futures.all(
            writes.map(write -> Futures.settled(write.thenApply(ok -> List.<Group>of()))).toList())
        .thenApply(Messages::encodeReply);
  }

  // The offset is asked for after the writes, so the controller's queue gives one that covers them.
  private CompletableFuture<byte[]> replyWithOffset(Stream<CompletableFuture<Void>> writes) {
    List<CompletableFuture<Void>> begun = writes.toList();
    CompletableFuture<Long> offset =
        quorum
            .committedOffset()
            .exceptionally(
                failure -> {
                  throw Answers.errorOf(failure, "the controller");
                });
    return Futures.all(
            begun.stream().map(write -> Futures.settled(write.thenCompose(ok -> offset))).toList())
        .thenApply(results -> Messages.encodeReply(results, Encoder::int64));
  }

  private CompletableFuture<Result<Map<String, String>>> check(TopicProposal proposal) {
    return Futures.settled(explained(rehearsal.ofTopic(proposal)));
  }

  // Kafka takes all of a change or none, and a source may have a setting that it no longer knows.
  private CompletableFuture<Void> alter(ConfigResource.Type type, ConfigChange change) {
    ConfigResource resource = new ConfigResource(type, change.name());
    return explained(rehearsal.ofChange(resource, change))
        .thenCompose(
            refused -> {
              Map<String, Map.Entry<OpType, String>> ops = Rehearsal.opsOf(change);
              ops.keySet().removeAll(refused.keySet());
              CompletableFuture<Void> write =
                  ops.isEmpty() ? CompletableFuture.completedFuture(null) : alter(resource, ops);
              return write.thenRun(() -> failIfAny(refused));
            });
  }

  private CompletableFuture<Void> alter(
      ConfigResource resource, Map<String, Map.Entry<OpType, String>> ops) {
    ControllerRequestContext context =
        new ControllerRequestContext(
            new InternalRequest(ApiKeys.INCREMENTAL_ALTER_CONFIGS), OptionalLong.empty());
    boolean validateOnly = false;
    boolean forwarded = true;
    return outcome(
        ALTER.call(server.controller(), context, Map.of(resource, ops), validateOnly, forwarded),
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

  // One at a time, since Kafka takes all of an entity's change or none.
  private CompletableFuture<Void> alter(Quota quota, boolean set) {
    ControllerRequestContext context =
        new ControllerRequestContext(
            new InternalRequest(ApiKeys.ALTER_CLIENT_QUOTAS), OptionalLong.empty());
    ClientQuotaAlteration change = Quotas.toKafka(quota, set);
    boolean validateOnly = false;
    return outcome(
        server.controller().alterClientQuotas(context, List.of(change), validateOnly),
        errors -> Optional.ofNullable(errors.get(change.entity()).exception()),
        "Kafka refuses the quota " + Quotas.nameOf(quota));
  }

  private static void failIfAny(Map<String, String> refused) {
    if (!refused.isEmpty()) {
      throw new HostException(
          Kind.FAILED,
          refused.entrySet().stream()
              .map(each -> "Kafka refuses " + each.getKey() + ": " + each.getValue())
              .collect(Collectors.joining("; ")));
    }
  }

  private static <T> CompletableFuture<T> explained(CompletableFuture<T> check) {
    return check.exceptionally(
        failure -> {
          throw Answers.ofRead(Answers.errorOf(failure, "the controller"));
        });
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
