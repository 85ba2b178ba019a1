package org.kmirror.kafka.broker;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.image.MetadataImage;
import org.kmirror.kafka.PlugInFeature;

/**
 * An empty folder in the log directory, for as long as {@link PlugInFeature} is on. Kafka halts at
 * a folder that is not a partition's, and quotes its name.
 *
 * <p>The feature alone keeps a broker without the plug-in from serving. But that broker would not
 * be told why, and would load its logs and run retention on them while it tried to register.
 */
final class DirectoryMark {
  private static final String NAME =
      "this-cluster-has-mirror-topics.start-this-broker-with-kmirror-kafka-start";

  private final Path folder;
  private boolean logsLoaded;
  private boolean present;

  DirectoryMark(Path logDirectory) {
    folder = logDirectory.resolve(NAME);
  }

  /** For the loader's thread, before Kafka acts on the image. It loads its logs at the first. */
  void beforeImage(MetadataImage image) {
    boolean wanted = logsLoaded && PlugInFeature.isOn(image);
    if (logsLoaded && wanted == present) {
      return;
    }
    logsLoaded = true;
    present = wanted;
    try {
      if (wanted) {
        Files.createDirectories(folder);
      } else {
        Files.deleteIfExists(folder);
      }
      Utils.flushDir(folder.getParent());
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot make or remove " + folder, e);
    }
  }
}
