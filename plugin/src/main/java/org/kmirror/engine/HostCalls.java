package org.kmirror.engine;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.kmirror.engine.LogStore.ReplicaSet;
import org.kmirror.engine.MetadataLog.CatalogChange;
import org.kmirror.engine.MetadataLog.CatalogEntry;
import org.kmirror.engine.MetadataLog.EpochBump;
import org.kmirror.engine.MetadataLog.LocalTopic;
import org.kmirror.engine.MetadataLog.RecordKey;
import org.kmirror.engine.MetadataLog.RecordVersion;
import org.kmirror.engine.MetadataLog.RecordWrite;
import org.kmirror.engine.SyncTarget.Acl;
import org.kmirror.engine.SyncTarget.Group;
import org.kmirror.engine.SyncTarget.GroupClamp;
import org.kmirror.engine.SyncTarget.GroupCommit;
import org.kmirror.engine.SyncTarget.GroupOffset;
import org.kmirror.engine.SyncTarget.TopicConfigChange;

/**
 * Passes the engine's calls to a host. {@code plugin/native/host_calls.cc} calls these methods by
 * name. A message holds a token and its arguments, or else a list of tokens and a list of items.
 */
final class HostCalls {
  private final Host host;
  private final LogStore logs;
  private final MetadataLog metadata;
  private final SyncTarget sync;

  HostCalls(Host host) {
    this.host = host;
    logs = host.logStore();
    metadata = host.metadataLog();
    sync = host.syncTarget();
  }

  void describe(byte[] message) {
    ask(message, Completion.DESCRIPTION, in -> logs.describe(in.leadership()));
  }

  void read(byte[] message) {
    ask(message, Completion.BATCHES, in -> logs.read(in.leadership(), in.number(), in.limit()));
  }

  void append(byte[] message, ByteBuffer batches) {
    ask(
        message,
        Completion.APPENDED,
        in -> logs.append(in.leadership(), in.number(), batches.asReadOnlyBuffer()));
  }

  void cut(byte[] message) {
    ask(
        message,
        Completion.NOTHING,
        in -> logs.cut(in.leadership(), in.number(), in.number(), optionalOffset(in)));
  }

  void restart(byte[] message) {
    ask(message, Completion.NOTHING, in -> logs.restart(in.leadership(), in.number(), in.number()));
  }

  void trim(byte[] message) {
    ask(message, Completion.OFFSET, in -> logs.trim(in.leadership(), in.number()));
  }

  void awaitReplicas(byte[] message) {
    ask(
        message,
        Completion.BROKERS,
        in ->
            logs.awaitReplicas(
                in.leadership(),
                in.flag() ? ReplicaSet.ALL_ASSIGNED : ReplicaSet.IN_SYNC,
                Duration.ofMillis(in.number())));
  }

  void listOpenTransactions(byte[] message) {
    ask(message, Completion.TRANSACTIONS, in -> logs.listOpenTransactions(in.leadership()));
  }

  void setWritable(byte[] message) {
    ask(message, Completion.NOTHING, in -> logs.setWritable(in.leadership(), in.flag()));
  }

  void listPreservedTails(byte[] message) {
    ask(message, Completion.TAILS, in -> logs.listPreservedTails());
  }

  void readPreservedTail(byte[] message) {
    ask(
        message,
        Completion.BATCHES,
        in -> logs.readPreservedTail(in.partition(), in.number(), in.number(), in.limit()));
  }

  void purgePreservedTail(byte[] message) {
    ask(message, Completion.NOTHING, in -> logs.purgePreservedTail(in.partition(), in.number()));
  }

  void changeCatalog(byte[] message) {
    ask(message, Completion.NOTHING, in -> metadata.changeCatalog(catalogChange(in)));
  }

  void loadRecords(byte[] message) {
    askEach(message, Completion.RECORD, HostCalls::recordKey, metadata::loadRecords);
  }

  void storeRecords(byte[] message) {
    askEach(message, Completion.NOTHING, HostCalls::recordWrite, metadata::storeRecords);
  }

  void raiseLeaderEpochs(byte[] message) {
    askEach(
        message,
        Completion.NOTHING,
        in -> new EpochBump(in.leadership(), in.integer()),
        metadata::raiseLeaderEpochs);
  }

  void describeTopics(byte[] message) {
    askEach(message, Completion.TOPIC, Decoder::text, metadata::describeTopics);
  }

  void ensureTopics(byte[] message) {
    askEach(
        message,
        Completion.NOTHING,
        in -> new LocalTopic(in.text(), in.topicId(), in.integer()),
        metadata::ensureTopics);
  }

  void commitGroupOffsets(byte[] message) {
    askEach(
        message,
        Completion.GROUPS,
        in -> new GroupCommit(in.leadership(), in.list(HostCalls::groupOffset)),
        sync::commitGroupOffsets);
  }

  void clampGroupOffsets(byte[] message) {
    askEach(
        message,
        Completion.GROUPS,
        in -> new GroupClamp(in.leadership(), in.number(), in.integer()),
        sync::clampGroupOffsets);
  }

  void describeTopicConfigs(byte[] message) {
    askEach(message, Completion.SETTINGS, Decoder::text, sync::describeTopicConfigs);
  }

  void alterTopicConfigs(byte[] message) {
    askEach(
        message,
        Completion.NOTHING,
        in -> new TopicConfigChange(in.text(), in.settings(), in.list(Decoder::text)),
        sync::alterTopicConfigs);
  }

  void describeAcls(byte[] message) {
    ask(message, Completion.ACLS, in -> sync.describeAcls());
  }

  void alterAcls(byte[] message) {
    ask(
        message,
        Completion.NOTHING,
        in -> sync.alterAcls(in.list(HostCalls::acl), in.list(HostCalls::acl)));
  }

  void callOtherEngines(byte[] message) {
    ask(message, Completion.ANSWERS, in -> host.cluster().callOtherEngines(in.bytes()));
  }

  void findHazards(byte[] message) {
    ask(message, Completion.TEXTS, in -> host.cluster().findHazards());
  }

  void log(byte[] message) {
    Decoder in = new Decoder(message);
    if (host.observer() != null) {
      host.observer().log(Observer.Severity.values()[in.integer()], in.text());
    }
  }

  boolean mayReadFile(byte[] message) {
    return host.mayReadFile() != null && host.mayReadFile().test(new Decoder(message).text());
  }

  private static <T> void ask(
      byte[] message, Completion<T> completion, Function<Decoder, CompletableFuture<T>> call) {
    Decoder in = new Decoder(message);
    long token = in.number();
    start(call, in)
        .whenComplete(
            (value, failure) -> {
              if (failure == null) {
                completion.end(token, value);
              } else {
                Completion.fail(token, failure);
              }
            });
  }

  private static <I, T> void askEach(
      byte[] message,
      Completion<T> completion,
      Function<Decoder, I> item,
      Function<List<I>, CompletableFuture<List<Result<T>>>> call) {
    Decoder in = new Decoder(message);
    List<Long> tokens = in.list(Decoder::number);
    start(call, in.list(item))
        .thenAccept(results -> endEach(tokens, completion, new ArrayList<>(results)))
        .exceptionally(
            failure -> {
              tokens.forEach(token -> Completion.fail(token, failure));
              return null;
            });
  }

  private static <T> void endEach(
      List<Long> tokens, Completion<T> completion, List<Result<T>> results) {
    if (results.size() != tokens.size()) {
      throw new HostException(
          HostException.Kind.FAILED,
          "the host gave " + results.size() + " answers to " + tokens.size() + " requests");
    }
    for (int i = 0; i < results.size(); i++) {
      Result<T> result = results.get(i);
      if (result.error() == null) {
        completion.end(tokens.get(i), result.value());
      } else {
        Completion.fail(tokens.get(i), result.error());
      }
    }
  }

  /** Makes the call. If that throws, or gives no future, this gives a failed one. */
  private static <A, T> CompletableFuture<T> start(
      Function<A, CompletableFuture<T>> call, A arguments) {
    return CompletableFuture.completedFuture(arguments).thenCompose(call);
  }

  private static OptionalLong optionalOffset(Decoder in) {
    long offset = in.number();
    return offset < 0 ? OptionalLong.empty() : OptionalLong.of(offset);
  }

  private static CatalogChange catalogChange(Decoder in) {
    return new CatalogChange(
        in.number(),
        in.list(entry -> new CatalogEntry(entry.text(), entry.bytes(), entry.flag())),
        in.list(Decoder::text));
  }

  private static RecordKey recordKey(Decoder in) {
    return new RecordKey(in.text(), in.topicId(), in.integer());
  }

  private static RecordWrite recordWrite(Decoder in) {
    return new RecordWrite(
        recordKey(in), new RecordVersion(in.integer(), in.integer()), in.bytes());
  }

  private static GroupOffset groupOffset(Decoder in) {
    return new GroupOffset(new Group(in.text(), in.flag()), in.number(), in.integer(), in.text());
  }

  private static Acl acl(Decoder in) {
    return new Acl(in.code(), in.text(), in.code(), in.text(), in.text(), in.code(), in.code());
  }
}
