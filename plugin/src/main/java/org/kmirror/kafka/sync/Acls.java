package org.kmirror.kafka.sync;

import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.internals.Plugin;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.metadata.authorizer.StandardAuthorizer;
import org.apache.kafka.server.authorizer.AuthorizationResult;
import org.apache.kafka.server.authorizer.Authorizer;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.SyncTarget.Acl;
import org.kmirror.kafka.Internals;
import scala.Option;

/** Converts between Kafka's ACLs and the engine's. */
final class Acls {
  private static final Internals.Method<AuthorizationResult> WITHOUT_ACLS =
      Internals.method(StandardAuthorizer.class, "defaultResult", AuthorizationResult.class);

  private Acls() {}

  /** Whether this node may let everyone use a resource that has no ACL. */
  static boolean areOpenWithout(Option<Plugin<Authorizer>> configured) {
    // A subclass may decide otherwise.
    return configured.isEmpty()
        || configured.get().get().getClass() != StandardAuthorizer.class
        || WITHOUT_ACLS.call(configured.get().get()) == AuthorizationResult.ALLOWED;
  }

  static Authorizer authorizer(Option<Plugin<Authorizer>> configured) {
    if (configured.isEmpty()) {
      throw new HostException(Kind.UNSUPPORTED, "this cluster has no authorizer");
    }
    return configured.get().get();
  }

  static Acl toEngine(AclBinding binding) {
    return new Acl(
        binding.pattern().resourceType().code(),
        binding.pattern().name(),
        binding.pattern().patternType().code(),
        binding.entry().principal(),
        binding.entry().host(),
        binding.entry().operation().code(),
        binding.entry().permissionType().code());
  }

  /** Throws for a code that only a filter may hold, which would delete other ACLs too. */
  static AclBinding toKafka(Acl acl) {
    return new AclBinding(
        new ResourcePattern(
            ResourceType.fromCode(acl.resourceType()),
            acl.resourceName(),
            PatternType.fromCode(acl.patternType())),
        new AccessControlEntry(
            acl.principal(),
            acl.host(),
            AclOperation.fromCode(acl.operation()),
            AclPermissionType.fromCode(acl.permission())));
  }
}
