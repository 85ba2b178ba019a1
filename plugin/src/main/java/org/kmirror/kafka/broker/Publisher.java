package org.kmirror.kafka.broker;

import java.util.function.BiConsumer;
import org.apache.kafka.image.MetadataDelta;
import org.apache.kafka.image.MetadataImage;
import org.apache.kafka.image.loader.LoaderManifest;
import org.apache.kafka.image.publisher.MetadataPublisher;
import org.slf4j.LoggerFactory;

/**
 * Passes on each metadata image, on Kafka's loader thread.
 *
 * <p>A failure halts the broker. Kafka would only log it, and go on with a write gate that does not
 * know which topics are mirrors.
 */
record Publisher(String name, BiConsumer<MetadataDelta, MetadataImage> reader)
    implements MetadataPublisher {
  @Override
  public void onMetadataUpdate(MetadataDelta delta, MetadataImage image, LoaderManifest manifest) {
    try {
      reader.accept(delta, image);
    } catch (RuntimeException | LinkageError e) {
      LoggerFactory.getLogger(Publisher.class)
          .error("Halting: cluster mirroring cannot read metadata offset {}", image.offset(), e);
      System.err.println("kmirror: " + e.getMessage());
      Runtime.getRuntime().halt(1);
    }
  }

  @Override
  public void close() {}
}
