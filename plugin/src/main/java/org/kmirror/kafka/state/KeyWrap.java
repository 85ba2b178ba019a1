package org.kmirror.kafka.state;

import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.MessageDigest;
import java.security.PrivateKey;
import java.security.spec.ECGenParameterSpec;
import java.security.spec.X509EncodedKeySpec;
import javax.crypto.Cipher;
import javax.crypto.KeyAgreement;
import javax.crypto.spec.SecretKeySpec;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;

/**
 * Encrypts a broker's keys for one run of one other broker: ECDH on P-256 with a key pair that the
 * sender uses once, SHA-256 of the result and both public keys, and AES-256-GCM.
 *
 * <p>The receiver's private key is never stored, so its disk does not open recorded traffic.
 */
public final class KeyWrap {
  private static final int FORMAT = 1;
  private static final String PURPOSE = "kmirror.keys";
  // Each AES key encrypts one message, so the nonce need not vary.
  private static final byte[] NONCE = new byte[12];

  private final KeyPair pair = newPair();

  /** What a sender needs, in X.509's form. */
  public byte[] publicKey() {
    return pair.getPublic().getEncoded();
  }

  /** Only the holder of that public key's pair can read the result. */
  static byte[] wrap(byte[] receiver, byte[] keys) {
    KeyPair once = newPair();
    byte[] sender = once.getPublic().getEncoded();
    SecretKeySpec key = derive(agree(once.getPrivate(), receiver), sender, receiver);
    byte[] text = KeyRing.crypt(Cipher.ENCRYPT_MODE, key, NONCE, PURPOSE, keys).orElseThrow();
    return new Encoder().int32(FORMAT).bytes(sender).bytes(text).toBytes();
  }

  /** Throws if it was changed, or wrapped for another. */
  byte[] unwrap(byte[] wrapped) {
    Decoder in = new Decoder(wrapped, "a broker's wrapped keys").version(FORMAT);
    byte[] sender = in.bytes();
    SecretKeySpec key = derive(agree(pair.getPrivate(), sender), sender, publicKey());
    return KeyRing.crypt(Cipher.DECRYPT_MODE, key, NONCE, PURPOSE, in.bytes())
        .orElseThrow(
            () -> new HostException(Kind.INVALID, "the keys are not for this run of this broker"));
  }

  private static KeyPair newPair() {
    try {
      KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
      generator.initialize(new ECGenParameterSpec("secp256r1"));
      return generator.generateKeyPair();
    } catch (GeneralSecurityException e) {
      throw new HostException(Kind.FAILED, "cannot make a P-256 key: " + e, e);
    }
  }

  /** The JDK refuses a point that is not on our curve. */
  private static byte[] agree(PrivateKey ours, byte[] theirs) {
    try {
      KeyAgreement agreement = KeyAgreement.getInstance("ECDH");
      agreement.init(ours);
      agreement.doPhase(
          KeyFactory.getInstance("EC").generatePublic(new X509EncodedKeySpec(theirs)), true);
      return agreement.generateSecret();
    } catch (GeneralSecurityException e) {
      throw new HostException(Kind.INVALID, "cannot use a broker's public key: " + e, e);
    }
  }

  /** The one-step derivation of NIST SP 800-56C, whose first and only counter is 1. */
  private static SecretKeySpec derive(byte[] shared, byte[] sender, byte[] receiver) {
    try {
      MessageDigest digest = MessageDigest.getInstance("SHA-256");
      digest.update(new Encoder().int32(1).toBytes());
      digest.update(shared);
      digest.update(PURPOSE.getBytes(StandardCharsets.UTF_8));
      digest.update(new Encoder().bytes(sender).bytes(receiver).toBytes());
      return new SecretKeySpec(digest.digest(), "AES");
    } catch (GeneralSecurityException e) {
      throw new HostException(Kind.FAILED, "cannot use SHA-256: " + e, e);
    }
  }
}
