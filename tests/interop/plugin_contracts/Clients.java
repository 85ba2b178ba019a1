import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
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
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.quota.ClientQuotaFilter;
import org.apache.kafka.common.quota.ClientQuotaFilterComponent;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** What the harnesses do as Kafka's clients. */
final class Clients {
  private static final String LOOPBACK = "127.0.0.1";

  private final Brokers brokers;
  private final Admin admin;
  private final Map<String, KafkaConsumer<byte[], byte[]>> members = new HashMap<>();

  Clients(Brokers brokers) {
    this.brokers = brokers;
    admin = Admin.create(settings(Map.of()));
  }

  /** Ends every member, and deletes every topic but the internal ones. */
  void reset() throws Exception {
    List.copyOf(members.keySet()).forEach(this::leave);
    Set<String> topics = brokers.first().image().topics().topicsByName().keySet();
    admin.deleteTopics(topics.stream().filter(it -> !it.startsWith("__")).toList()).all().get();
  }

  /** With two partitions that broker 1 leads. */
  void createTopic(String name) throws Exception {
    NewTopic topic = new NewTopic(name, Map.of(0, List.of(1, 2), 1, List.of(1, 2)));
    admin.createTopics(List.of(topic)).all().get();
    for (Node node : brokers.all()) {
      Waiting.until(name, () -> node.image().topics().getTopic(name) != null);
    }
  }

  /** A clean election, once the new leader is in sync. */
  void elect(String topic, int leader, int follower) throws Exception {
    TopicPartition partition = new TopicPartition(topic, 0);
    var replicas = Optional.of(new NewPartitionReassignment(List.of(leader, follower)));
    admin.alterPartitionReassignments(Map.of(partition, replicas)).all().get();
    Waiting.until(
        "the election of broker " + leader,
        () ->
            admin
                .electLeaders(ElectionType.PREFERRED, Set.of(partition))
                .partitions()
                .get()
                .get(partition)
                .isEmpty());
  }

  void enableCleanup(String topic) throws Exception {
    configure(topic, set("cleanup.policy", "compact,delete"), set("retention.ms", "86400000"));
  }

  void enableTiering(String topic) throws Exception {
    configure(topic, set("remote.storage.enable", "true"), set("local.retention.bytes", "0"));
  }

  private void configure(String topic, AlterConfigOp... changes) throws Exception {
    ConfigResource resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    admin.incrementalAlterConfigs(Map.of(resource, List.of(changes))).all().get();
  }

  /**
   * Sends the batch to partition 0 in a Produce request of version 3, since a KafkaProducer would
   * choose its producer id and sequence itself. Gives the name of the error code.
   */
  String produce(int broker, String topic, byte[] batch) throws IOException {
    // A producer's batch has base offset 0. The CRC does not cover that.
    ByteBuffer.wrap(batch).putLong(0);
    byte[] name = topic.getBytes(StandardCharsets.UTF_8);
    short none = -1;
    ByteBuffer request = ByteBuffer.allocate(batch.length + name.length + 64).position(4);
    // The key, the version, the correlation id and the client id.
    request.putShort((short) 0).putShort((short) 3).putInt(1).putShort(none);
    // The transactional id, acks and the time-out.
    request.putShort(none).putShort((short) 1).putInt(60_000);
    request.putInt(1).putShort((short) name.length).put(name);
    request.putInt(1).putInt(0).putInt(batch.length).put(batch);
    request.putInt(0, request.position() - 4);
    try (Socket socket = new Socket(LOOPBACK, brokers.get(broker).port())) {
      socket.getOutputStream().write(request.array(), 0, request.position());
      DataInputStream response = new DataInputStream(socket.getInputStream());
      // The size, the correlation id, one topic's name and one partition's number.
      response.skipNBytes(4 + 4 + 4 + 2 + name.length + 4 + 4);
      return Errors.forCode(response.readShort()).name();
    }
  }

  /** The offset, its epoch and its metadata, with tabs between them; or nothing. */
  String fetchOffset(String group, String topic, int partition) throws Exception {
    OffsetAndMetadata at =
        admin
            .listConsumerGroupOffsets(group)
            .partitionsToOffsetAndMetadata()
            .get()
            .get(new TopicPartition(topic, partition));
    return at == null
        ? ""
        : at.offset() + "\t" + at.leaderEpoch().orElse(-1) + "\t" + at.metadata();
  }

  void commitOffset(String group, String topic, long offset) throws Exception {
    var offsets = Map.of(new TopicPartition(topic, 0), new OffsetAndMetadata(offset));
    admin.alterConsumerGroupOffsets(group, offsets).all().get();
  }

  void join(String group, String topic) throws Exception {
    ByteArrayDeserializer bytes = new ByteArrayDeserializer();
    Map<String, Object> own =
        Map.of("group.id", group, "enable.auto.commit", false, "fetch.max.wait.ms", 20);
    var consumer = new KafkaConsumer<>(settings(own), bytes, bytes);
    members.put(group, consumer);
    consumer.subscribe(List.of(topic));
    Waiting.until(
        "a member of " + group,
        () -> consumer.poll(Duration.ofMillis(10)).isEmpty() && !consumer.assignment().isEmpty());
  }

  void leave(String group) {
    members.remove(group).close();
  }

  void initTransactions(String id) {
    ByteArraySerializer bytes = new ByteArraySerializer();
    Map<String, Object> own = Map.of("transactional.id", id);
    try (var producer = new KafkaProducer<>(settings(own), bytes, bytes)) {
      producer.initTransactions();
    }
  }

  void addScramUser(String name, String mechanism) throws Exception {
    var info = new ScramCredentialInfo(ScramMechanism.fromMechanismName(mechanism), 4096);
    var user = new UserScramCredentialUpsertion(name, info, "password");
    admin.alterUserScramCredentials(List.of(user)).all().get();
  }

  /** Those that are for this user and the default client id, such as "[{key=1.0}]". */
  String describeUserQuotas(String name) throws Exception {
    var parts =
        List.of(
            ClientQuotaFilterComponent.ofEntity("user", name),
            ClientQuotaFilterComponent.ofDefaultEntity("client-id"));
    var described = admin.describeClientQuotas(ClientQuotaFilter.containsOnly(parts));
    return described.entities().get().values().toString();
  }

  private Map<String, Object> settings(Map<String, Object> own) {
    Map<String, Object> settings = new HashMap<>(own);
    settings.put(
        "bootstrap.servers", brokers.all().stream().map(it -> LOOPBACK + ":" + it.port()).toList());
    for (String pause : List.of("retry.backoff", "reconnect.backoff")) {
      settings.put(pause + ".ms", 20);
      settings.put(pause + ".max.ms", 20);
    }
    return settings;
  }

  private static AlterConfigOp set(String key, String value) {
    return new AlterConfigOp(new ConfigEntry(key, value), AlterConfigOp.OpType.SET);
  }
}
