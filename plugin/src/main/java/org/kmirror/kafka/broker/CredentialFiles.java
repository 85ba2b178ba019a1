package org.kmirror.kafka.broker;

import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import kafka.server.KafkaConfig;
import org.apache.kafka.common.config.ConfigException;

/**
 * Which local files a mirror's settings may name. A token file is sent to the mirror's source, so
 * whoever may alter a mirror could otherwise read the broker's data and keys.
 */
final class CredentialFiles implements Predicate<String> {
  private static final String SETTING = "mirror.credential.dirs";

  private final List<Path> allowed;
  private final List<Path> denied;

  CredentialFiles(KafkaConfig config) {
    String folders = String.valueOf(config.originals().getOrDefault(SETTING, "/"));
    allowed =
        Stream.of(folders.split(","))
            .filter(folder -> !folder.isBlank())
            .map(folder -> Path.of(folder.trim()))
            .toList();
    if (!allowed.stream().allMatch(Path::isAbsolute)) {
      throw new ConfigException(SETTING, folders, "each must be an absolute path");
    }
    denied = List.of(Path.of(config.logDirs().get(0)), Path.of(config.metadataLogDir()));
  }

  @Override
  public boolean test(String name) {
    try {
      Path file = resolve(Path.of(name));
      Predicate<Path> holdsIt = folder -> file.startsWith(resolve(folder));
      return allowed.stream().anyMatch(holdsIt) && denied.stream().noneMatch(holdsIt);
    } catch (InvalidPathException e) {
      return false;
    }
  }

  /** Follows links. A missing file is judged by its name, so that its error can say "missing". */
  private static Path resolve(Path path) {
    try {
      return path.toRealPath();
    } catch (IOException e) {
      return path.toAbsolutePath().normalize();
    }
  }
}
