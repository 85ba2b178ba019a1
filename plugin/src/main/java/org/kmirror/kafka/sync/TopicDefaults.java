package org.kmirror.kafka.sync;

import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import kafka.server.KafkaConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.storage.internals.log.LogConfig;

/** The settings of a topic that overrides none, as this broker's DescribeConfigs prints them. */
final class TopicDefaults {
  private TopicDefaults() {}

  /** Without those that are internal, secret or unset. */
  static Map<String, String> of(KafkaConfig broker) {
    Map<String, String> defaults = new TreeMap<>();
    LogConfig.fromProps(broker.extractLogConfigMap(), new Properties())
        .nonInternalValues()
        .forEach(
            (name, value) ->
                LogConfig.configType(name)
                    .filter(type -> type != ConfigDef.Type.PASSWORD)
                    .map(type -> ConfigDef.convertToString(value, type))
                    .ifPresent(text -> defaults.put(name, text)));
    return defaults;
  }
}
