package org.kmirror.engine;

import java.util.Collection;
import java.util.List;
import java.util.UUID;

/** A cluster's mirrors and their topics, at one version. It is immutable and needs no closing. */
public final class Catalog {
  /** Whether clients may write to a topic. */
  public enum Gate {
    /** An ordinary topic. */
    NONE,
    /** A mirror's topic: refuse writes, unless {@link LogStore#setWritable} opened the gate. */
    MIRRORED,
    /** The same, but the gate is about to open: refuse with an error that clients retry. */
    STOPPED
  }

  private Catalog() {}

  /**
   * The catalog whose {@link MetadataLog.CatalogEntry entries} have these values, in any order.
   *
   * @throws HostException if one is corrupt, or of a newer format
   */
  public static Catalog of(Collection<byte[]> values) {
    throw Engine.notBuilt();
  }

  /** That of the last change; 0 before the first. */
  public long version() {
    throw Engine.notBuilt();
  }

  /** The mirrors' names, in order. */
  public List<String> mirrors() {
    throw Engine.notBuilt();
  }

  /** Takes no lock, so it suits every produce request. */
  public Gate gate(String topic, UUID topicId) {
    throw Engine.notBuilt();
  }

  /** Whether a deleted mirror left this record, so that its store may drop it. */
  public boolean isObsolete(MetadataLog.RecordKey key, byte[] value) {
    throw Engine.notBuilt();
  }
}
