package org.kmirror.kafka.log;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.image.MetadataImage;
import org.kmirror.engine.Result;
import org.kmirror.kafka.controller.Operation;

/** Where the logs keep what every broker must know of them. Safe from any thread. */
public interface ClusterMetadata {
  /** The latest, even while Kafka is still acting on it. */
  MetadataImage image();

  /** One result for each, once {@link #image} shows what they did. It never fails as a whole. */
  CompletableFuture<List<Result<Void>>> perform(List<? extends Operation> operations);
}
