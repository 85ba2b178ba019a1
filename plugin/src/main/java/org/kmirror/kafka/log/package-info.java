/**
 * Kafka's partition logs as the engine's {@link org.kmirror.engine.LogStore}.
 *
 * <p>{@link LogSide} is the way in. It makes every partition of the broker a {@code
 * MirrorPartition}, which adds what each replica must do: the write gate, producer resets, and care
 * of the epoch cache. {@code LeaderLog} has what the engine asks of a leader.
 */
package org.kmirror.kafka.log;
