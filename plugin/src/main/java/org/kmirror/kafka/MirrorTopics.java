package org.kmirror.kafka;

import org.apache.kafka.common.Uuid;
import org.kmirror.engine.Catalog;

/** What the stored catalog says about each local topic. The write gate and cleanup follow it. */
public interface MirrorTopics {
  /** A topic's part in mirroring. */
  enum Role {
    /** It is in no mirror. */
    ORDINARY,
    /** It is a copy, which clients may not write to. */
    MIRROR,
    /** It was asked to stop, so the engine has opened it or is about to. */
    STOPPED
  }

  /** Safe from any thread, and takes no lock. It is current before Kafka acts on an image. */
  Role roleOf(String topic, Uuid id);

  /**
   * What retention and compaction may do. A change that forbids something counts before Kafka acts
   * on its image, and one that allows something only after, when the topic's settings are those of
   * that image. Nothing is allowed until the broker has started, and so caught up with the cluster.
   */
  Catalog.Cleanup cleanupOf(String topic, Uuid id);

  /** The catalog that {@link #roleOf} follows. It is the same object until that changes. */
  Catalog catalog();
}
