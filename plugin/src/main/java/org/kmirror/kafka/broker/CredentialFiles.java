package org.kmirror.kafka.broker;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import kafka.server.KafkaConfig;

/**
 * Keeps the broker's own data and keys from mirrors, even in a folder that {@code
 * mirror.credential.dirs} names. The library applies that setting, and follows links before it
 * asks.
 */
final class CredentialFiles implements Predicate<String> {
  private static final String SETTING = "mirror.credential.dirs";
  // With any prefix, such as a listener's.
  private static final List<String> OWN_FILES =
      List.of(
          "ssl.keystore.location",
          "sasl.oauthbearer.token.endpoint.url",
          "sasl.oauthbearer.assertion.file",
          "sasl.oauthbearer.assertion.private.key.file");
  private static final Pattern FILE_URL = Pattern.compile("^file:(//localhost)?");
  private static final Pattern KERBEROS_FILE =
      Pattern.compile("(?:keyTab|ticketCache)\\s*=\\s*([\"'])(?i:file:)?(.+?)\\1");
  // ${PROVIDER:PATH:KEY}, where a properties file may have escaped the colons.
  private static final Pattern PROVIDED_PATH =
      Pattern.compile("\\$\\{[^}:]*:([^}:\\\\]+)\\\\?:([^}]*)}");
  private static final String JAAS_FILE =
      System.getProperty("java.security.auth.login.config", "").replaceFirst("^=?(file:)?", "");

  private final KafkaConfig config;
  private final boolean hasFolders;
  // A key store that has been replaced while the broker runs may still be valid.
  private final List<String> ownAtStart;

  CredentialFiles(KafkaConfig config, String configFile) {
    this.config = config;
    hasFolders = config.originals().containsKey(SETTING);
    ownAtStart = own();
    // A config provider could read the broker's passwords from these.
    ownAtStart.add(configFile);
    ownAtStart.addAll(providedFilesIn(textOf(configFile)));
    if (!JAAS_FILE.isEmpty()) {
      ownAtStart.add(JAAS_FILE);
      ownAtStart.addAll(kerberosFilesIn(textOf(JAAS_FILE)));
    }
  }

  @Override
  public boolean test(String name) {
    try {
      Path file = Path.of(name);
      // Without the setting, the library would take this answer alone.
      return hasFolders && !isAmong(file, ownAtStart) && !isAmong(file, own());
    } catch (IOException | InvalidPathException e) {
      return false;
    }
  }

  /** The files and folders that the broker's settings name now. */
  private List<String> own() {
    List<String> own = new ArrayList<>(config.logDirs());
    own.add(config.metadataLogDir());
    for (Map.Entry<String, Object> setting : config.originals().entrySet()) {
      String value = String.valueOf(setting.getValue()).trim();
      if (!value.isEmpty() && OWN_FILES.stream().anyMatch(setting.getKey()::endsWith)) {
        own.add(FILE_URL.matcher(value).replaceFirst(""));
      }
      if (setting.getKey().endsWith("sasl.jaas.config")) {
        own.addAll(kerberosFilesIn(value));
      }
    }
    return own;
  }

  private static List<String> kerberosFilesIn(String jaas) {
    return KERBEROS_FILE.matcher(jaas).results().map(found -> found.group(2)).toList();
  }

  /** The directory provider's key names a file, and the folder's other files are not secret. */
  private static List<String> providedFilesIn(String properties) {
    return PROVIDED_PATH
        .matcher(properties)
        .results()
        .map(
            found ->
                new File(found.group(1)).isDirectory()
                    ? found.group(1) + "/" + found.group(2)
                    : found.group(1))
        .toList();
  }

  /** Empty if it cannot be read, since Kafka then has nothing from it either. */
  private static String textOf(String file) {
    try {
      return new String(Files.readAllBytes(Path.of(file)), StandardCharsets.UTF_8);
    } catch (IOException e) {
      return "";
    }
  }

  /** By identity, so that neither a hard link nor a second mount gives a file another name. */
  private static boolean isAmong(Path file, List<String> own) throws IOException {
    List<Path> present = own.stream().map(Path::of).filter(Files::exists).toList();
    for (Path part = file; part != null; part = part.getParent()) {
      for (Path each : present) {
        if (Files.exists(part) && Files.isSameFile(part, each)) {
          return true;
        }
      }
    }
    return false;
  }
}
