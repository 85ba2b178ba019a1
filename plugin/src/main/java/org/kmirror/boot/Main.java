package org.kmirror.boot;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.InvocationTargetException;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;

/**
 * Stands in for {@code kafka.Kafka}.
 *
 * <p>The jar holds the plug-in once for each series of Kafka, in a folder of its own. This class
 * picks the folder, checks it against the Kafka on the class path, and hands over. It uses nothing
 * of Kafka itself, so that it can refuse any release by name.
 */
public final class Main {
  private static final List<String> SERIES = List.of("4.2", "4.3", "4.4");
  // The launcher passes this first, because kafka-server-stop.sh finds the process by it.
  private static final String KAFKA_MAIN = "kafka.Kafka";

  private Main() {}

  /** Takes the arguments of {@code kafka.Kafka}, or {@code --version}. */
  public static void main(String[] arguments) throws Throwable {
    if (List.of(arguments).equals(List.of("--version"))) {
      System.out.println(
          "kmirror-kafka-start " + Main.class.getPackage().getImplementationVersion());
      return;
    }
    String version = kafkaVersion();
    String series = version.replaceFirst("^(\\d+\\.\\d+)\\.\\d+$", "$1");
    if (!SERIES.contains(series)) {
      refuse(
          "Kafka "
              + version
              + " is not supported; this plug-in runs on Apache Kafka "
              + String.join(", ", SERIES));
    }
    URL jar = Main.class.getProtectionDomain().getCodeSource().getLocation();
    URL folder = URI.create("jar:" + jar + "!/kafka-" + series + "/").toURL();
    ClassLoader loader = new URLClassLoader(new URL[] {folder}, Main.class.getClassLoader());

    List<String> missing = Linkage.findMissing(loader);
    if (!missing.isEmpty()) {
      refuse(
          "Kafka "
              + version
              + " lacks internals that the plug-in relies on:\n  "
              + String.join("\n  ", missing));
    }
    int skipped = arguments.length > 0 && arguments[0].equals(KAFKA_MAIN) ? 1 : 0;
    try {
      loader
          .loadClass("org.kmirror.kafka.KafkaNode")
          .getMethod("run", String[].class)
          .invoke(null, (Object) Arrays.copyOfRange(arguments, skipped, arguments.length));
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }

  private static String kafkaVersion() throws IOException {
    Properties release = new Properties();
    try (InputStream in = Main.class.getResourceAsStream("/kafka/kafka-version.properties")) {
      if (in == null) {
        refuse("there is no Kafka on the class path");
      }
      release.load(in);
    }
    return release.getProperty("version", "of an unknown version").trim();
  }

  private static void refuse(String why) {
    System.err.println("kmirror: " + why);
    System.exit(1);
  }
}
