package org.kmirror.engine;

import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/**
 * The host's cluster metadata. {@code mirror_lib/metadata_log.h} has the contract. Every write is
 * durable, across the cluster, when it completes.
 */
public interface MetadataLog {
  /**
   * One entry of the catalog.
   *
   * @param key at most 300 characters of {@code [A-Za-z0-9._/-]}
   * @param value opaque, and of no fixed size: a mirror's holds its patterns and its ACLs
   * @param secret the value holds credentials: store it where only the host can read it
   */
  record CatalogEntry(String key, byte[] value, boolean secret) {}

  /** One atomic step from the catalog of {@code version - 1}. No key is in it twice. */
  record CatalogChange(long version, List<CatalogEntry> put, List<String> removed) {}

  /** Names a partition's record. */
  record RecordKey(String mirror, UUID topicId, int partition) {}

  /** What guards the writes of a record. Store it beside the value. */
  record RecordVersion(int leaderEpoch, int stateEpoch) {}

  /** A record's next value, which is opaque. */
  record RecordWrite(RecordKey key, RecordVersion version, byte[] value) {}

  /** Asks for a leader epoch of {@code atLeast}, or more. */
  record EpochBump(Leadership leadership, int atLeast) {}

  /**
   * A topic of this cluster.
   *
   * @param replicas the fewest that any of its partitions has; 0 if that is not known
   * @param firstEpoch the leader epoch in which {@link #ensureTopics} is to begin new partitions
   */
  record LocalTopic(String name, UUID id, int partitionCount, int replicas, int firstEpoch) {}

  /**
   * Stores the change if the stored version is the one before it (0 at first), and is a conflict if
   * not. Every engine is then given the new catalog, through {@link Engine#onCatalog}: the caller's
   * own before this completes.
   */
  CompletableFuture<Void> changeCatalog(CatalogChange change);

  /** Each record's value, if one is stored. It reflects every write that this engine completed. */
  CompletableFuture<List<Result<Optional<byte[]>>>> loadRecords(List<RecordKey> keys);

  /** Stores each write that {@code kmirror_check_record_write} would allow, atomically. */
  CompletableFuture<List<Result<Void>>> storeRecords(List<RecordWrite> writes);

  /** Raises each epoch and keeps the leader. {@link Engine#onLeadership} brings the new epoch. */
  CompletableFuture<List<Result<Void>>> raiseLeaderEpochs(List<EpochBump> bumps);

  /** The local topic of each name, if there is one. */
  CompletableFuture<List<Result<Optional<LocalTopic>>>> describeTopics(List<String> names);

  /**
   * Creates each topic with its id, or grows it. It never shrinks one, and is safe to repeat. A
   * conflict if the name has another id, or the id another name. A new topic gets its replicas, or
   * one on each broker if there are fewer, but no fewer than the host's default.
   */
  CompletableFuture<List<Result<Void>>> ensureTopics(List<LocalTopic> topics);
}
