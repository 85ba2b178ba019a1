package org.kmirror.kafka;

import kafka.network.RequestChannel;
import kafka.server.ApiRequestHandler;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.network.Request;
import org.apache.kafka.server.common.RequestLocal;

/** Puts an interceptor in front of Kafka's handler. */
record RequestHook(ApiRequestHandler kafka, RequestChannel channel, Interceptor interceptor)
    implements ApiRequestHandler {
  @Override
  public void handle(Request request, RequestLocal local) {
    AbstractRequest body = request.body(AbstractRequest.class);
    if (!interceptor.offer(request.context(), body, r -> channel.sendResponse(request, r))) {
      kafka.handle(request, local);
    }
  }

  @Override
  public void tryCompleteActions() {
    kafka.tryCompleteActions();
  }
}
