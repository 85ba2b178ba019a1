package org.kmirror.kafka;

import org.apache.kafka.common.Uuid;

/** What the stored catalog says about each local topic. The write gate follows it. */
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
}
