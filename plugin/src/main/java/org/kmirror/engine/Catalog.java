package org.kmirror.engine;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.Collection;
import java.util.List;
import java.util.UUID;
import java.util.function.LongFunction;

/** A cluster's mirrors and their topics, at one version. It is immutable and needs no closing. */
public final class Catalog {
  /** Whether clients may write to a topic. In the order of the C API's {@code kmirror_gate}. */
  public enum Gate {
    /** An ordinary topic. */
    NONE,
    /** A mirror's topic: refuse writes, unless {@link LogStore#setWritable} opened the gate. */
    MIRRORED,
    /** The same, but the gate is about to open: refuse with an error that clients retry. */
    STOPPED
  }

  /**
   * What a replica's own retention and cleaner may do to a topic, by that topic's settings.
   * Whatever lies below the log's start may always go.
   *
   * @param compactsFreely if false, it compacts only as {@link LogStore#allowCompaction} permits
   */
  public record Cleanup(boolean byTime, boolean bySize, boolean compactsFreely) {}

  /** What a leader does with clients' writes, beside the gate. See the C API's KMIRROR_GUARD_. */
  public record Guard(
      boolean refusesRecords,
      boolean refusesMarkers,
      boolean holdsAcks,
      boolean refusesTransactions,
      boolean failsAcks) {
    private static Guard of(int bits) {
      return new Guard(
          (bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0, (bits & 8) != 0, (bits & 16) != 0);
    }
  }

  // The C API's KMIRROR_CLEANUP_... bits.
  private static final int BY_TIME = 1;
  private static final int BY_SIZE = 2;
  private static final int COMPACTS_FREELY = 4;

  private static final Cleaner CLEANER = Cleaner.create();
  private static final List<Gate> GATES = List.of(Gate.values());

  private final long handle;

  private Catalog(long handle) {
    this.handle = handle;
  }

  /**
   * The catalog whose {@link MetadataLog.CatalogEntry entries} have these values, in any order. A
   * node that cannot read the secret ones may leave them out, and can then still stop mirrors.
   *
   * @throws HostException if one is corrupt, or of a newer format
   */
  public static Catalog of(Collection<byte[]> values) {
    Native.load();
    long handle = Native.catalogLoad(new Encoder().list(values, Encoder::bytes).toBytes());
    Catalog catalog = new Catalog(handle);
    CLEANER.register(catalog, () -> Native.catalogDestroy(handle));
    return catalog;
  }

  /** That of the last change; 0 before the first. */
  public long version() {
    return withHandle(Native::catalogVersion);
  }

  /** The mirrors' names, in order. */
  public List<String> mirrors() {
    return new Decoder(withHandle(Native::catalogMirrors)).list(Decoder::string);
  }

  /** The names of one mirror's topics, in order. */
  public List<String> topicsOf(String mirror) {
    byte[] name = new Encoder().string(mirror).toBytes();
    return new Decoder(withHandle(it -> Native.catalogTopics(it, name))).list(Decoder::string);
  }

  /** Takes no lock, so it suits every produce request. */
  public Gate gate(String topic, UUID topicId) {
    byte[] which = new Encoder().string(topic).uuid(topicId).toBytes();
    return GATES.get(withHandle(it -> Native.catalogGate(it, which)));
  }

  /** For the local topic with this name and id. It takes no lock. */
  public Guard guardOf(String topic, UUID topicId) {
    byte[] which = new Encoder().string(topic).uuid(topicId).toBytes();
    return Guard.of(withHandle(it -> Native.catalogGuard(it, which)));
  }

  /** For the local topic with this name and id. It takes no lock. */
  public Cleanup cleanupOf(String topic, UUID topicId) {
    byte[] which = new Encoder().string(topic).uuid(topicId).toBytes();
    int bits = withHandle(it -> Native.catalogCleanup(it, which));
    return new Cleanup((bits & BY_TIME) != 0, (bits & BY_SIZE) != 0, (bits & COMPACTS_FREELY) != 0);
  }

  /** Whether a deleted mirror or topic left this record, so that its store may drop it. */
  public boolean isObsolete(MetadataLog.RecordKey key, byte[] value) {
    Encoder record = new Encoder().string(key.mirror()).uuid(key.topicId());
    byte[] message = record.int32(key.partition()).bytes(value).toBytes();
    return withHandle(it -> Native.catalogIsObsolete(it, message));
  }

  /** Keeps the cleaner from the handle while it is in use. */
  <T> T withHandle(LongFunction<T> use) {
    try {
      return use.apply(handle);
    } finally {
      Reference.reachabilityFence(this);
    }
  }
}
