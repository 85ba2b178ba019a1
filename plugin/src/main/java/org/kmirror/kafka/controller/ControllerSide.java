package org.kmirror.kafka.controller;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import kafka.server.ControllerApis;
import kafka.server.ControllerServer;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestContext;
import org.apache.kafka.controller.QuorumController;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Result;
import org.kmirror.kafka.Futures;
import org.kmirror.kafka.Interceptor;
import org.kmirror.kafka.Rights;
import org.kmirror.kafka.rpc.Call;
import org.kmirror.kafka.rpc.Carrier;
import org.kmirror.kafka.sync.ControllerSync;

/** The plug-in on a controller: it writes what brokers ask for. It runs no native code. */
public final class ControllerSide implements Interceptor {
  private final ControllerServer server;
  private final Quorum quorum;
  private final Map<Call, Call.Handler> handlers;

  /** Takes a server whose controller exists, and its handler, which has yet to serve. */
  public ControllerSide(ControllerServer server, ControllerApis apis) {
    this.server = server;
    quorum = new Quorum((QuorumController) server.controller(), new Members(server));
    server.metadataPublishers().add(0, new Upkeep(server, quorum));
    CopyGuard.installIn(apis, quorum);
    handlers =
        Map.of(
            Call.HELLO, body -> CompletableFuture.completedFuture(new byte[0]),
            Call.OPERATIONS, this::performAll,
            Call.SYNC, new ControllerSync(server, quorum, new Rehearsal(quorum))::serve);
  }

  @Override
  public boolean intercept(
      RequestContext context, AbstractRequest request, Consumer<AbstractResponse> respond) {
    byte[] call = Carrier.INTERNAL.in(request);
    if (call != null) {
      Call.serve(call, new Rights(server.authorizerPlugin(), context), handlers)
          .thenAccept(respond);
    }
    return call != null;
  }

  /** Each is a write of its own, so it sees those before it. Kafka commits them together. */
  private CompletableFuture<byte[]> performAll(byte[] body) {
    List<Operation> operations =
        new Decoder(body, "a list of operations")
            .list(Operation.PER_CALL_MAX, in -> Operation.decode(in.bytes()));
    AtomicLong offset = new AtomicLong(-1);
    return Futures.all(operations.stream().map(each -> perform(each, offset)).toList())
        .thenApply(results -> new Outcomes(offset.get(), results).encode());
  }

  private CompletableFuture<Result<Void>> perform(Operation operation, AtomicLong offset) {
    AtomicReference<Result<Void>> planned = new AtomicReference<>();
    Supplier<List<ApiMessageAndVersion>> plan =
        () -> {
          try {
            List<ApiMessageAndVersion> records = operation.plan(quorum);
            if (records.size() > quorum.recordsMax()) {
              throw new HostException(Kind.INVALID, "too many records for one write");
            }
            planned.set(Result.ok());
            return records;
          } catch (RuntimeException e) {
            planned.set(Result.failure(e));
            return List.of();
          }
        };
    return quorum
        .write(plan, offset::set)
        .handle((done, e) -> e == null ? planned.get() : interrupted(planned.get() != null, e));
  }

  /** The next active controller may yet commit what this one wrote. */
  private Result<Void> interrupted(boolean written, Throwable cause) {
    return Result.failure(
        new HostException(
            written ? Kind.OUTCOME_UNKNOWN : Kind.RETRIABLE,
            "controller " + server.config().nodeId() + ": " + cause.getMessage()));
  }
}
