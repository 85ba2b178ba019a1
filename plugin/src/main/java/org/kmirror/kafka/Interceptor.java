package org.kmirror.kafka;

import java.util.function.Consumer;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestContext;
import org.slf4j.LoggerFactory;

/** Sees each request before Kafka does, on Kafka's request threads. */
public interface Interceptor {
  /**
   * Whether it takes the request. If so, it calls {@code respond} once, now or later, on any
   * thread.
   */
  boolean intercept(
      RequestContext context, AbstractRequest request, Consumer<AbstractResponse> respond);

  /** The same, but a failure becomes an error response. Kafka would leave the client waiting. */
  default boolean offer(
      RequestContext context, AbstractRequest request, Consumer<AbstractResponse> respond) {
    try {
      return intercept(context, request, respond);
    } catch (RuntimeException e) {
      LoggerFactory.getLogger(Interceptor.class).error("Cannot handle {}", context.header, e);
      respond.accept(request.getErrorResponse(e));
      return true;
    }
  }
}
