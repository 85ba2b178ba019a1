/**
 * Kafka's groups, configs, ACLs and quotas as the engine's {@link org.kmirror.engine.SyncTarget}.
 *
 * <p>{@link KafkaSyncTarget} sends each write to the plug-in on the node that owns the data: a
 * group's coordinator, or the active controller. That one makes the write in its own process. So a
 * broker needs no right but ClusterAction, and a write can be fenced and made atomic, which Kafka's
 * public requests do not allow.
 */
package org.kmirror.kafka.sync;
