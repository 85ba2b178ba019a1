package org.kmirror.kafka.rpc;

import org.apache.kafka.common.message.DescribeClusterResponseData;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.types.RawTaggedField;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.DescribeClusterRequest;
import org.apache.kafka.common.requests.DescribeClusterResponse;

/**
 * A tagged field of DescribeCluster that Kafka does not know. A node without the plug-in answers
 * without it, and Kafka's request log leaves it out.
 */
public enum Carrier {
  /** The operator's requests, and other clusters' lookups. Only the engine reads them. */
  ADMIN(1279),
  /** Each {@link Call} between the nodes of this cluster. */
  INTERNAL(1280);

  private final int tag;

  Carrier(int tag) {
    this.tag = tag;
  }

  /** Its content in the request, or null. */
  public byte[] in(AbstractRequest request) {
    return request instanceof DescribeClusterRequest ? in(request.data()) : null;
  }

  byte[] in(Message message) {
    for (RawTaggedField field : message.unknownTaggedFields()) {
      if (field.tag() == tag) {
        return field.data();
      }
    }
    return null;
  }

  /** A response that holds only this. */
  public DescribeClusterResponse response(byte[] content) {
    return new DescribeClusterResponse(addTo(new DescribeClusterResponseData(), content));
  }

  <T extends Message> T addTo(T message, byte[] content) {
    message.unknownTaggedFields().add(new RawTaggedField(tag, content));
    return message;
  }
}
