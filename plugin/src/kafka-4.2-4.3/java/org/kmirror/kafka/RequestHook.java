package org.kmirror.kafka;

import kafka.network.RequestChannel;
import kafka.server.ApiRequestHandler;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.server.common.RequestLocal;
import scala.Option;
import scala.reflect.ClassTag;

/** Puts an interceptor in front of Kafka's handler. */
record RequestHook(ApiRequestHandler kafka, RequestChannel channel, Interceptor interceptor)
    implements ApiRequestHandler {
  private static final ClassTag<AbstractRequest> ANY = ClassTag.apply(AbstractRequest.class);

  @Override
  public void handle(RequestChannel.Request request, RequestLocal local) {
    AbstractRequest body = request.body(ANY);
    if (!interceptor.offer(
        request.context(), body, r -> channel.sendResponse(request, r, Option.empty()))) {
      kafka.handle(request, local);
    }
  }

  @Override
  public void tryCompleteActions() {
    kafka.tryCompleteActions();
  }
}
