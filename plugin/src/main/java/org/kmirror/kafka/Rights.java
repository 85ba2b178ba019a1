package org.kmirror.kafka;

import java.util.List;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.internals.Plugin;
import org.apache.kafka.common.requests.RequestContext;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.Resource;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.server.authorizer.Action;
import org.apache.kafka.server.authorizer.AuthorizationResult;
import org.apache.kafka.server.authorizer.Authorizer;
import scala.Option;

/** What the cluster's own authorizer allows the sender of one request. Without one, everything. */
public record Rights(Option<Plugin<Authorizer>> authorizer, RequestContext sender)
    implements org.kmirror.engine.Authorizer {
  /** Whether the sender may act as a broker. */
  public boolean isBroker() {
    return onCluster(AclOperation.CLUSTER_ACTION);
  }

  @Override
  public boolean allows(byte operation, byte resourceType, String name) {
    AclOperation asked = AclOperation.fromCode(operation);
    if (resourceType != CLUSTER_MIRROR) {
      return authorize(asked, ResourceType.fromCode(resourceType), name);
    }
    // Kafka has no mirror resource. A mirror imports ACLs, so to change one takes the right that
    // changing ACLs does.
    boolean reads = asked == AclOperation.DESCRIBE || asked == AclOperation.DESCRIBE_CONFIGS;
    return onCluster(reads ? AclOperation.DESCRIBE : AclOperation.ALTER);
  }

  private boolean onCluster(AclOperation operation) {
    return authorize(operation, ResourceType.CLUSTER, Resource.CLUSTER_NAME);
  }

  private boolean authorize(AclOperation operation, ResourceType type, String name) {
    if (authorizer.isEmpty()) {
      return true;
    }
    ResourcePattern resource = new ResourcePattern(type, name, PatternType.LITERAL);
    List<Action> actions = List.of(new Action(operation, resource, 1, true, true));
    return authorizer.get().get().authorize(sender, actions).get(0) == AuthorizationResult.ALLOWED;
  }
}
