package org.kmirror.engine;

import java.util.UUID;

/**
 * The right to act on a local partition. The host refuses a call as fenced unless, atomically with
 * it, this broker leads that partition of the topic with that id, in exactly that epoch.
 */
public record Leadership(PartitionId partition, UUID topicId, int epoch) {}
