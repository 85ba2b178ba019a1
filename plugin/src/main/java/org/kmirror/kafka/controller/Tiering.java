package org.kmirror.kafka.controller;

import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.kafka.state.StoredCatalog;

/**
 * No topic is both a copy and tiered, since a mirror cannot truncate what has been uploaded. {@link
 * SwapCatalog} refuses the one order, and {@link CopyGuard} the other.
 */
final class Tiering {
  static final String SETTING = TopicConfig.REMOTE_LOG_STORAGE_ENABLE_CONFIG;

  private Tiering() {}

  /** Takes settings, or the operations of a change of them. */
  static boolean isOnIn(Map<String, ?> settings) {
    Object given = settings.get(SETTING);
    Object value = given instanceof Map.Entry<?, ?> operation ? operation.getValue() : given;
    return value instanceof String text && Boolean.parseBoolean(text.trim());
  }

  /** Throws if a tiered topic would become a copy. For the controller's thread. */
  static void checkStarts(Quorum quorum, StoredCatalog present, StoredCatalog next) {
    Set<String> tiered = quorum.copiesAmong(next, name -> isOnIn(quorum.settings(topic(name))));
    tiered.removeAll(quorum.copiesAmong(present, tiered::contains));
    if (!tiered.isEmpty()) {
      throw new HostException(
          Kind.FAILED,
          tiered.iterator().next()
              + " uses tiered storage here, which a mirror topic cannot. Turn off its "
              + SETTING
              + " first, which deletes the records that are only in the remote tier");
    }
  }

  private static ConfigResource topic(String name) {
    return new ConfigResource(ConfigResource.Type.TOPIC, name);
  }
}
