package org.kmirror.kafka.broker;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import kafka.server.BrokerServer;
import org.apache.kafka.image.MetadataImage;
import org.apache.kafka.metadata.BrokerRegistration;
import org.kmirror.engine.HostException;
import org.kmirror.kafka.controller.PublishKey;
import org.kmirror.kafka.log.ClusterMetadata;
import org.kmirror.kafka.state.KeyRing;
import org.kmirror.kafka.state.KeyWrap;
import org.kmirror.kafka.state.StoredPublicKey;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * How the keys of a {@link KeyRing} go from broker to broker: only wrapped, for a public key that
 * the receiver has published through the controller. So whoever sits between two brokers can
 * neither read them nor put a key of their own in the receiver's place.
 */
final class KeyHandover {
  private static final Logger LOG = LoggerFactory.getLogger(KeyHandover.class);
  private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final BrokerServer server;
  private final KeyRing keys;
  private final KeyWrap own = new KeyWrap();

  // For the loader's thread.
  private CompletableFuture<?> publishing;
  private long triedAtNanos;
  private boolean toldOfImpostor;
  private volatile boolean toldOfDelay;

  KeyHandover(BrokerServer server, KeyRing keys) {
    this.server = server;
    this.keys = keys;
  }

  /** Publishes this run's public key, unless the image has it. For the loader's thread. */
  void publish(MetadataImage image, ClusterMetadata metadata) {
    int self = server.config().nodeId();
    BrokerRegistration registration = image.cluster().broker(self);
    if (registration == null || registration.epoch() != server.lifecycleManager().brokerEpoch()) {
      return;
    }
    Optional<byte[]> published = publicKeyOf(self, image);
    if (published.isPresent()) {
      if (!toldOfImpostor && !Arrays.equals(published.get(), own.publicKey())) {
        toldOfImpostor = true;
        LOG.error(
            "Someone else has published a key in this broker's name, and may get the mirrors' "
                + "secrets. Secure the controller's listener, restart this broker, change them");
      }
    } else if (publishing == null
        || publishing.isDone() && System.nanoTime() - triedAtNanos > RETRY_NANOS) {
      triedAtNanos = System.nanoTime();
      publishing =
          metadata
              .perform(List.of(new PublishKey(self, registration.epoch(), own.publicKey())))
              .thenAccept(results -> noteFailure(results.get(0).error()));
    }
  }

  /** How many keys there are to give. It never falls. */
  int count() {
    return keys.size();
  }

  /** Not to a broker of release 1.0.0, which could only take them readable. */
  boolean canGiveTo(int broker) {
    return publicKeyOf(broker, server.metadataCache().currentImage()).isPresent();
  }

  /** All the keys, for that broker's {@link #take}. Empty if they cannot be given to it yet. */
  Optional<byte[]> wrappedFor(int broker) {
    try {
      return publicKeyOf(broker, server.metadataCache().currentImage()).map(keys::wrappedFor);
    } catch (HostException e) {
      LOG.warn("Cannot hand the mirrors' keys to broker {}: {}", broker, e.getMessage());
      return Optional.empty();
    }
  }

  /** Adds another broker's keys, durably. It may block. */
  void take(byte[] wrapped) {
    keys.merge(own, wrapped);
  }

  private void noteFailure(HostException error) {
    if (error != null && !toldOfDelay) {
      toldOfDelay = true;
      LOG.info(
          "This broker gets no key to a mirror's secrets until an active controller with this "
              + "release of the plug-in has stored its public key: {}",
          error.getMessage());
    }
  }

  private static Optional<byte[]> publicKeyOf(int broker, MetadataImage image) {
    return Optional.ofNullable(image.cluster().broker(broker))
        .flatMap(
            registration ->
                StoredPublicKey.read(
                    broker, registration.epoch(), StoredPublicKey.slot(broker).settingsIn(image)));
  }
}
