import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionReplica;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.quota.ClientQuotaFilter;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** The commands of an admin client. */
final class DrivenAdmin implements Driver.Client {
  private final Admin admin;

  DrivenAdmin(Map<String, Object> config) {
    admin = Admin.create(config);
  }

  @Override
  public Object run(String action, JsonNode command) throws Exception {
    String topic = command.path("topic").asText();
    switch (action) {
      case "create_topic":
        return admin.createTopics(List.of(newTopic(topic, command))).all().get();
      case "delete_topic":
        return admin.deleteTopics(List.of(topic)).all().get();
      case "grow_topic":
        var count = NewPartitions.increaseTo(command.get("partitions").asInt());
        return admin.createPartitions(Map.of(topic, count)).all().get();
      case "topic_id":
        var topics = admin.describeTopics(List.of(topic)).allTopicNames().get();
        return topics.get(topic).topicId().toString();
      case "delete_records":
        var before = RecordsToDelete.beforeOffset(command.get("before").asLong());
        return admin.deleteRecords(Map.of(Json.partition(command), before)).all().get();
      case "reassign":
        var replicas = Optional.of(new NewPartitionReassignment(ids(command.get("replicas"))));
        var assignment = Map.of(Json.partition(command), replicas);
        return admin.alterPartitionReassignments(assignment).all().get();
      case "reassign_topic":
        return reassignTopic(topic, command.get("partitions").asInt(), command.get("replicas"));
      case "move_replica":
        var replica =
            new TopicPartitionReplica(
                topic, command.get("partition").asInt(), command.get("broker").asInt());
        return admin.alterReplicaLogDirs(Map.of(replica, command.get("disk").asText())).all().get();
      case "elect_preferred":
        var partitions = Set.of(Json.partition(command));
        return admin.electLeaders(ElectionType.PREFERRED, partitions).all().get();
      case "commit_offsets":
        return commitOffsets(Json.partition(command), command.get("offsets"));
      case "committed_offsets":
        return committedOffsets(Json.partition(command), Json.strings(command.get("groups")));
      case "commit_position":
        var position = Map.of(Json.partition(command), position(command.get("position")));
        return admin.alterConsumerGroupOffsets(command.get("group").asText(), position).all().get();
      case "committed_position":
        return committedPosition(Json.partition(command), command.get("group").asText());
      case "topic_settings":
        return topicSettings(topic);
      case "set_topic_setting":
        return setTopicSetting(topic, command.get("key").asText(), command.get("value"));
      case "acls":
        var acls = admin.describeAcls(AclBindingFilter.ANY).values().get();
        return acls.stream().map(DrivenAdmin::fields).toList();
      case "delete_acl":
        admin.deleteAcls(List.of(acl(command.get("acl")).toFilter())).all().get();
        return null;
      case "create_acl":
        return admin.createAcls(List.of(acl(command.get("acl")))).all().get();
      case "quotas":
        return quotas();
      case "set_quota":
        return setQuota(command.get("entity"), command.get("key").asText(), command.get("value"));
      case "active_controller":
        return admin.describeMetadataQuorum().quorumInfo().get().leaderId();
      case "delete_topics_and_acls":
        admin.deleteAcls(List.of(AclBindingFilter.ANY)).all().get();
        return admin.deleteTopics(admin.listTopics().names().get()).all().get();
      case "cluster_id":
        return admin.describeCluster().clusterId().get();
      default:
        throw new IllegalArgumentException(action);
    }
  }

  private static List<Integer> ids(JsonNode array) {
    return Json.list(array, JsonNode::asInt);
  }

  /** From an offset, a leader epoch and metadata. */
  private static OffsetAndMetadata position(JsonNode fields) {
    var epoch = Optional.of(fields.get(1).asInt());
    return new OffsetAndMetadata(fields.get(0).asLong(), epoch, fields.get(2).asText());
  }

  /** From the fields of an ACL, with the numbers and in the order that they have on the wire. */
  private static AclBinding acl(JsonNode fields) {
    return new AclBinding(
        new ResourcePattern(
            ResourceType.fromCode((byte) fields.get(0).asInt()),
            fields.get(1).asText(),
            PatternType.fromCode((byte) fields.get(2).asInt())),
        new AccessControlEntry(
            fields.get(3).asText(),
            fields.get(4).asText(),
            AclOperation.fromCode((byte) fields.get(5).asInt()),
            AclPermissionType.fromCode((byte) fields.get(6).asInt())));
  }

  private static List<Object> fields(AclBinding acl) {
    return List.of(
        acl.pattern().resourceType().code(),
        acl.pattern().name(),
        acl.pattern().patternType().code(),
        acl.entry().principal(),
        acl.entry().host(),
        acl.entry().operation().code(),
        acl.entry().permissionType().code());
  }

  /** Each entity with its values. An entity has a name for each type, and null is the default. */
  private List<List<Object>> quotas() throws Exception {
    var quotas = admin.describeClientQuotas(ClientQuotaFilter.all()).entities().get();
    return quotas.entrySet().stream()
        .map(quota -> List.<Object>of(quota.getKey().entries(), quota.getValue()))
        .toList();
  }

  /** A null removes the quota. */
  private Void setQuota(JsonNode names, String key, JsonNode value) throws Exception {
    var entity = new ClientQuotaEntity(Json.stringMap(names));
    Double limit = value.isNull() ? null : value.asDouble();
    var change = List.of(new ClientQuotaAlteration.Op(key, limit));
    return admin.alterClientQuotas(List.of(new ClientQuotaAlteration(entity, change))).all().get();
  }

  /** Those that it inherits too. */
  private Map<String, String> topicSettings(String topic) throws Exception {
    var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    var config = admin.describeConfigs(List.of(resource)).all().get().get(resource);
    Map<String, String> settings = new HashMap<>();
    config.entries().forEach(entry -> settings.put(entry.name(), entry.value()));
    return settings;
  }

  /** A null removes the override. */
  private Void setTopicSetting(String topic, String key, JsonNode value) throws Exception {
    var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    var type = value.isNull() ? AlterConfigOp.OpType.DELETE : AlterConfigOp.OpType.SET;
    var change = new AlterConfigOp(new ConfigEntry(key, value.textValue()), type);
    return admin.incrementalAlterConfigs(Map.of(resource, List.of(change))).all().get();
  }

  /** The offset and its metadata, or null. */
  private List<Object> committedPosition(TopicPartition partition, String group) throws Exception {
    var committed = admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get();
    OffsetAndMetadata position = committed.get(partition);
    return position == null ? null : List.of(position.offset(), position.metadata());
  }

  private static NewTopic newTopic(String name, JsonNode command) {
    JsonNode assignment = command.get("assignment");
    Map<Integer, List<Integer>> replicas = new HashMap<>();
    assignment.forEach(nodes -> replicas.put(replicas.size(), ids(nodes)));
    short factor = command.get("replicas").shortValue();
    NewTopic topic =
        assignment.isEmpty()
            ? new NewTopic(name, command.get("partitions").asInt(), factor)
            : new NewTopic(name, replicas);
    return topic.configs(Json.stringMap(command.get("configs")));
  }

  private Void reassignTopic(String topic, int partitions, JsonNode replicas) throws Exception {
    var target = Optional.of(new NewPartitionReassignment(ids(replicas)));
    Map<TopicPartition, Optional<NewPartitionReassignment>> targets = new HashMap<>();
    for (int partition = 0; partition < partitions; partition++) {
      targets.put(new TopicPartition(topic, partition), target);
    }
    return admin.alterPartitionReassignments(targets).all().get();
  }

  private Void commitOffsets(TopicPartition partition, JsonNode offsetByGroup) throws Exception {
    for (Map.Entry<String, JsonNode> group : offsetByGroup.properties()) {
      var offset = Map.of(partition, new OffsetAndMetadata(group.getValue().asLong()));
      admin.alterConsumerGroupOffsets(group.getKey(), offset).all().get();
    }
    return null;
  }

  private Map<String, Long> committedOffsets(TopicPartition partition, List<String> groups)
      throws Exception {
    Map<String, Long> offsets = new HashMap<>();
    for (String group : groups) {
      var committed = admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get();
      if (committed.get(partition) != null) {
        offsets.put(group, committed.get(partition).offset());
      }
    }
    return offsets;
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
  }
}
