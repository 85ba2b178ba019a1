package org.kmirror.kafka.sync;

import static org.apache.kafka.common.quota.ClientQuotaEntity.CLIENT_ID;
import static org.apache.kafka.common.quota.ClientQuotaEntity.IP;
import static org.apache.kafka.common.quota.ClientQuotaEntity.USER;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.image.MetadataImage;
import org.kmirror.engine.SyncTarget.Quota;
import org.kmirror.engine.SyncTarget.QuotaPart;

/** Converts between Kafka's client quotas and the engine's. To Kafka a default has a null name. */
final class Quotas {
  private static final Set<String> CLIENT_TYPES = Set.of(USER, CLIENT_ID);

  private Quotas() {}

  /** Leaves out what the engine has no form for, which would fail the whole answer. */
  static List<Quota> in(MetadataImage image) {
    List<Quota> quotas = new ArrayList<>();
    for (var entity : image.clientQuotas().entities().entrySet()) {
      Map<String, String> names = entity.getKey().entries();
      boolean ofClient = !names.isEmpty() && CLIENT_TYPES.containsAll(names.keySet());
      if (!ofClient && !names.keySet().equals(Set.of(IP))) {
        continue;
      }
      QuotaPart user = partOf(names, USER);
      QuotaPart clientId = partOf(names, CLIENT_ID);
      QuotaPart ip = partOf(names, IP);
      entity.getValue().quotas().entrySet().stream()
          .filter(each -> Double.isFinite(each.getValue()))
          .map(each -> new Quota(user, clientId, ip, each.getKey(), each.getValue()))
          .forEach(quotas::add);
    }
    return quotas;
  }

  /** Sets the quota, or else removes it. */
  static ClientQuotaAlteration toKafka(Quota quota, boolean set) {
    var op = new ClientQuotaAlteration.Op(quota.key(), set ? quota.value() : null);
    return new ClientQuotaAlteration(new ClientQuotaEntity(namesOf(quota)), List.of(op));
  }

  /** Such as "producer_byte_rate of client-id (default), user ann". */
  static String nameOf(Quota quota) {
    return namesOf(quota).entrySet().stream()
        .map(part -> part.getKey() + " " + Objects.toString(part.getValue(), "(default)"))
        .collect(Collectors.joining(", ", quota.key() + " of ", ""));
  }

  private static Map<String, String> namesOf(Quota quota) {
    Map<String, String> names = new TreeMap<>();
    Map.of(USER, quota.user(), CLIENT_ID, quota.clientId(), IP, quota.ip())
        .forEach(
            (type, part) -> {
              if (part.kind() != QuotaPart.ABSENT) {
                names.put(type, part.kind() == QuotaPart.NAMED ? part.name() : null);
              }
            });
    return names;
  }

  private static QuotaPart partOf(Map<String, String> names, String type) {
    String name = names.get(type);
    if (name != null) {
      return new QuotaPart(QuotaPart.NAMED, name);
    }
    return new QuotaPart(names.containsKey(type) ? QuotaPart.DEFAULT : QuotaPart.ABSENT, "");
  }
}
