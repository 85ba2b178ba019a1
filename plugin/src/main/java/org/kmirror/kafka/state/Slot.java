package org.kmirror.kafka.state;

import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.metadata.ConfigRecord;
import org.apache.kafka.image.ConfigurationImage;
import org.apache.kafka.image.MetadataImage;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.HostException;

/**
 * The place of one value in Kafka's metadata log: settings of a broker that cannot exist.
 *
 * <p>The broker's id is negative. Kafka replays and snapshots such settings like any others, but
 * its config APIs refuse to read or change them, with or without the plug-in. The id must be a
 * number, or the controller's replay fails for good.
 *
 * <p>A setting is a short string, so the value is cut into the keys {@code KEY#0}, {@code KEY#1}
 * and so on, in Base64. The controller writes them atomically, unless they are too many.
 */
public record Slot(ConfigResource resource, String key) {
  /** Of the value, in each setting but the last. */
  public static final int PIECE_BYTES = 24_000;

  private static final int FIRST_BROKER_ID = -127_900;
  private static final int PIECE_CHARS_MAX = PIECE_BYTES / 3 * 4;

  /** Kafka copies a broker's settings whenever one changes, so values are spread over shelves. */
  static ConfigResource shelf(int number) {
    return new ConfigResource(ConfigResource.Type.BROKER, String.valueOf(FIRST_BROKER_ID - number));
  }

  /** The key of the slot whose first piece this setting is, if it is one. */
  static Optional<String> keyOf(String setting) {
    return Optional.of(setting)
        .filter(name -> name.endsWith("#0"))
        .map(name -> name.substring(0, name.length() - 2));
  }

  /** The settings of its resource. */
  public Map<String, String> settingsIn(MetadataImage image) {
    return settingsIn(image, resource);
  }

  /** Those of any resource. */
  public static Map<String, String> settingsIn(MetadataImage image, ConfigResource resource) {
    ConfigurationImage settings = image.configs().resourceData().get(resource);
    return settings == null ? Map.of() : settings.data();
  }

  /** Its value among {@code settings}, which are those of its resource. */
  public Optional<byte[]> read(Map<String, String> settings) {
    StringBuilder text = new StringBuilder();
    for (int i = 0; settings.containsKey(piece(i)); i++) {
      text.append(settings.get(piece(i)));
    }
    try {
      return text.isEmpty()
          ? Optional.empty()
          : Optional.of(Base64.getDecoder().decode(text.toString()));
    } catch (IllegalArgumentException e) {
      throw new HostException(HostException.Kind.CORRUPT, key + " is not in Base64", e);
    }
  }

  /** The records that replace its value among {@code settings}. No bytes remove it. */
  public List<ApiMessageAndVersion> write(Map<String, String> settings, byte[] value) {
    return writeFrom(settings, 0, value);
  }

  /** The same for the value from {@code position} on, which is a multiple of a piece. */
  public List<ApiMessageAndVersion> writeFrom(
      Map<String, String> settings, int position, byte[] bytes) {
    String text = Base64.getEncoder().encodeToString(bytes);
    List<ApiMessageAndVersion> records = new ArrayList<>();
    int number = position / PIECE_BYTES;
    for (int begin = 0;
        begin < text.length() || settings.containsKey(piece(number));
        begin += PIECE_CHARS_MAX) {
      int end = Math.min(begin + PIECE_CHARS_MAX, text.length());
      String value = begin < end ? text.substring(begin, end) : null;
      records.add(record(resource, piece(number++), value));
    }
    return records;
  }

  /** No value removes the setting. */
  static ApiMessageAndVersion record(ConfigResource resource, String setting, String value) {
    ConfigRecord record =
        new ConfigRecord()
            .setResourceType(resource.type().id())
            .setResourceName(resource.name())
            .setName(setting)
            .setValue(value);
    return new ApiMessageAndVersion(record, (short) 0);
  }

  private String piece(int number) {
    return key + "#" + number;
  }
}
