package org.kmirror.kafka.state;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import javax.crypto.AEADBadTagException;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.apache.kafka.common.utils.Utils;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;

/**
 * The keys that seal mirrors' credentials, with AES-256-GCM, before they enter the metadata log.
 * Whoever has a broker's rights can fetch that log.
 *
 * <p>The keys live in a file of each broker, and leave it only in a {@link KeyWrap}. No request
 * returns one. A broker seals only with a key that it made itself, so a key that was planted in it
 * opens nothing.
 */
public final class KeyRing {
  private static final String FILE = "kmirror.keys";
  private static final int FORMAT = 1;
  private static final int SEALED_FORMAT = 1;
  private static final int KEYS_MAX = 4096;
  private static final int KEY_BYTES = 32;
  private static final int NONCE_BYTES = 12;
  private static final int TAG_BITS = 128;

  private final Path file;
  private final SecureRandom random = new SecureRandom();
  private volatile List<SecretKeySpec> keys = List.of();
  private SecretKeySpec own;

  /** Keeps its keys in {@code directory}, and adds any that are in {@code other}. */
  public KeyRing(Path directory, Path other) {
    file = directory.resolve(FILE);
    try {
      keys = read(file);
      adoptFrom(other);
    } catch (IOException e) {
      throw new HostException(Kind.FAILED, "cannot read " + FILE + ": " + e, e);
    }
  }

  /** Adds those kept there before the broker's disks changed. They stay there too. */
  public void adoptFrom(Path directory) throws IOException {
    add(read(directory.resolve(FILE)));
  }

  private static List<SecretKeySpec> read(Path file) throws IOException {
    return Files.exists(file) ? decode(Files.readAllBytes(file), file.toString()) : List.of();
  }

  /** How many keys it has. It never loses one. */
  public int size() {
    return keys.size();
  }

  /** A list of no keys, for {@link #mergeReadable}. Release 1.0.0 wants one in each greeting. */
  public static byte[] none() {
    return encode(List.of());
  }

  /** All its keys, for the {@link #merge} of the broker that has this public key. */
  public byte[] wrappedFor(byte[] publicKey) {
    return KeyWrap.wrap(publicKey, encode(keys));
  }

  /** Adds another broker's keys, durably. It may block. */
  public void merge(KeyWrap own, byte[] wrapped) {
    mergeReadable(own.unwrap(wrapped));
  }

  /** The same for keys as release 1.0.0 sends them. If refused, it would only send them again. */
  public void mergeReadable(byte[] list) {
    add(decode(list, "a broker's keys"));
  }

  /** Encrypts the value of the entry {@code name}. It may block, to store a new key. */
  public synchronized byte[] seal(String name, byte[] value) {
    if (own == null) {
      SecretKeySpec key = new SecretKeySpec(randomBytes(KEY_BYTES), "AES");
      add(List.of(key));
      own = key;
    }
    byte[] nonce = randomBytes(NONCE_BYTES);
    byte[] sealed = crypt(Cipher.ENCRYPT_MODE, own, nonce, name, value).orElseThrow();
    return new Encoder().int32(SEALED_FORMAT).bytes(nonce).bytes(sealed).toBytes();
  }

  /** What was sealed under that name, if a key fits. Throws if it is of a newer format. */
  public Optional<byte[]> open(String name, byte[] sealed) {
    Decoder in = new Decoder(sealed, name).version(SEALED_FORMAT);
    byte[] nonce = in.bytes();
    byte[] text = in.bytes();
    return keys.stream()
        .flatMap(key -> crypt(Cipher.DECRYPT_MODE, key, nonce, name, text).stream())
        .findFirst();
  }

  private synchronized void add(List<SecretKeySpec> offered) {
    Set<SecretKeySpec> all = new LinkedHashSet<>(keys);
    if (!all.addAll(offered)) {
      return;
    }
    if (all.size() > KEYS_MAX) {
      throw new HostException(Kind.INVALID, file + " may hold " + KEYS_MAX + " keys");
    }
    List<SecretKeySpec> next = List.copyOf(all);
    Path staged = file.resolveSibling(file.getFileName() + ".new");
    try {
      Files.deleteIfExists(staged);
      Files.createFile(
          staged,
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
      Files.write(staged, encode(next));
      Utils.flushFileIfExists(staged);
      Utils.atomicMoveWithFallback(staged, file);
    } catch (IOException e) {
      throw new HostException(Kind.RETRIABLE, "cannot write " + file + ": " + e, e);
    }
    keys = next;
  }

  static Optional<byte[]> crypt(
      int mode, SecretKeySpec key, byte[] nonce, String name, byte[] input) {
    try {
      Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
      cipher.init(mode, key, new GCMParameterSpec(TAG_BITS, nonce));
      cipher.updateAAD(name.getBytes(StandardCharsets.UTF_8));
      return Optional.of(cipher.doFinal(input));
    } catch (AEADBadTagException e) {
      return Optional.empty();
    } catch (GeneralSecurityException e) {
      throw new HostException(Kind.FAILED, "cannot use AES-GCM for " + name + ": " + e, e);
    }
  }

  private byte[] randomBytes(int count) {
    byte[] bytes = new byte[count];
    random.nextBytes(bytes);
    return bytes;
  }

  private static byte[] encode(List<SecretKeySpec> keys) {
    return new Encoder()
        .int32(FORMAT)
        .list(keys, (out, key) -> out.bytes(key.getEncoded()))
        .toBytes();
  }

  private static List<SecretKeySpec> decode(byte[] bytes, String what) {
    List<byte[]> keys = new Decoder(bytes, what).version(FORMAT).list(KEYS_MAX, Decoder::bytes);
    if (keys.stream().anyMatch(key -> key.length != KEY_BYTES)) {
      throw new HostException(Kind.CORRUPT, what + " holds a key of the wrong length");
    }
    return keys.stream().map(key -> new SecretKeySpec(key, "AES")).toList();
  }
}
