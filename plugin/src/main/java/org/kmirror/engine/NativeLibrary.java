package org.kmirror.engine;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** Finds the build of {@code plugin/native/} that suits this JVM, and loads it. */
final class NativeLibrary {
  /** A program names its loader near its start. */
  private static final int PROGRAM_HEAD_BYTES = 1 << 20;

  private NativeLibrary() {}

  static void load() throws IOException {
    String named = System.getProperty("kmirror.library");
    if (named != null) {
      System.load(Path.of(named).toAbsolutePath().toString());
      return;
    }
    String platform = platform();
    String name = "libkmirror_jni-linux-" + platform + ".so";
    try (InputStream resource = NativeLibrary.class.getResourceAsStream(name)) {
      if (resource == null) {
        throw new IOException(
            "the jar has no " + name + ": take that of the archive for " + platform);
      }
      loadCopy(resource, name);
    }
  }

  /** As the archives are named. */
  private static String platform() throws IOException {
    String processor = System.getProperty("os.arch").replace("amd64", "x86_64");
    // The JVM's own libc counts, as a system may have both.
    try (InputStream program = Files.newInputStream(Path.of("/proc/self/exe"))) {
      String head = new String(program.readNBytes(PROGRAM_HEAD_BYTES), StandardCharsets.ISO_8859_1);
      return head.contains("/ld-musl-") ? processor + "-musl" : processor;
    }
  }

  /** A copy comes first, since an upgrade may overwrite the archive's file under a broker. */
  private static void loadCopy(InputStream resource, String name) throws IOException {
    try {
      loadFromTemporaryFile(resource);
    } catch (IOException | UnsatisfiedLinkError e) {
      URI jar =
          URI.create(
              NativeLibrary.class.getProtectionDomain().getCodeSource().getLocation().toString());
      Path beside = Path.of(jar).resolveSibling(name);
      if (!Files.exists(beside)) {
        throw new IOException(
            "java.io.tmpdir must be writable and not noexec, as there is no " + beside + ": " + e,
            e);
      }
      System.load(beside.toString());
    }
  }

  private static void loadFromTemporaryFile(InputStream resource) throws IOException {
    // Only its owner can write to this file, and a loaded library needs no name.
    Path copy = Files.createTempFile("kmirror-", ".so");
    try {
      try (OutputStream out = Files.newOutputStream(copy)) {
        resource.transferTo(out);
      }
      System.load(copy.toAbsolutePath().toString());
    } finally {
      Files.delete(copy);
    }
  }
}
