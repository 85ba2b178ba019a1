package org.kmirror.kafka.broker;

import java.io.IOException;
import java.nio.file.Files;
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
  private static final int LINKS_MAX = 40;
  private static final int NAME_CHARS_MAX = 4096;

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
    if (name.length() > NAME_CHARS_MAX) {
      return false;
    }
    try {
      Path file = resolve(Path.of(name), LINKS_MAX);
      return isInside(file, allowed) && !isInside(file, denied);
    } catch (IOException | InvalidPathException e) {
      return false;
    }
  }

  private static boolean isInside(Path file, List<Path> folders) throws IOException {
    for (Path folder : folders) {
      if (file.startsWith(resolve(folder, LINKS_MAX))) {
        return true;
      }
    }
    return false;
  }

  /** Follows every link, also to a file that is yet to be written, as a token may be. */
  private static Path resolve(Path path, int linksLeft) throws IOException {
    Path whole = path.toAbsolutePath();
    if (Files.exists(whole)) {
      return whole.toRealPath();
    }
    Path folder = whole.getParent();
    if (!Files.isSymbolicLink(whole)) {
      if (whole.endsWith("..")) {
        throw new IOException(path + " leads out of a missing folder");
      }
      return resolve(folder, linksLeft).resolve(whole.getFileName());
    }
    if (linksLeft == 0) {
      throw new IOException(path + " has too many links");
    }
    return resolve(folder.resolve(Files.readSymbolicLink(whole)), linksLeft - 1);
  }
}
