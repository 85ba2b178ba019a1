package org.kmirror.kafka.broker;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.image.MetadataImage;
import org.kmirror.kafka.PlugInFeature;
import org.kmirror.kafka.disks.Disks;

/**
 * An empty folder in one log directory, for as long as {@link PlugInFeature} is on. Kafka halts at
 * a folder that is not a partition's, and quotes its name.
 *
 * <p>The feature alone keeps a broker without the plug-in from serving. But that broker would not
 * be told why, and would load its logs and run retention on them while it tried to register.
 */
final class DirectoryMark {
  private static final String NAME =
      "this-cluster-has-mirror-topics.start-this-broker-with-kmirror-kafka-start";

  private final Disks disks;
  private boolean logsLoaded;
  private Optional<Path> marked = Optional.empty();

  DirectoryMark(Disks disks) {
    this.disks = disks;
  }

  /** For the loader's thread, before Kafka acts on the image. It loads its logs at the first. */
  void beforeImage(MetadataImage image) {
    Optional<Path> wanted = logsLoaded && PlugInFeature.isOn(image) ? place() : Optional.empty();
    if (logsLoaded && wanted.equals(marked)) {
      return;
    }
    logsLoaded = true;
    marked = wanted;
    disks.inEach(
        directory -> {
          if (wanted.equals(Optional.of(directory))) {
            Files.createDirectories(directory.resolve(NAME));
          } else {
            Files.deleteIfExists(directory.resolve(NAME));
          }
          Utils.flushDir(directory);
        });
  }

  // The metadata's disk if it has logs too, since the broker never runs without that one.
  private Optional<Path> place() {
    List<Path> online = disks.online();
    return online.contains(disks.ofMetadata())
        ? Optional.of(disks.ofMetadata())
        : online.stream().findFirst();
  }
}
