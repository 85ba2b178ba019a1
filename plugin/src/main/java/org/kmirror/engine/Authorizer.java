package org.kmirror.engine;

/** The rights of one admin request's sender. */
@FunctionalInterface
public interface Authorizer {
  /** The resource type of a mirror, which stock Kafka does not have. */
  byte CLUSTER_MIRROR = 8;

  /**
   * Whether the sender may do this. It is called on the engine's thread until the request is
   * answered, and must not block. To throw is to refuse.
   *
   * @param operation Kafka's code of an ACL operation
   * @param resourceType Kafka's code of a resource type, or {@link #CLUSTER_MIRROR}
   */
  boolean allows(byte operation, byte resourceType, String name);
}
