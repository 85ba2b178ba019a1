package org.kmirror.engine;

import static org.kmirror.engine.Values.leadership;
import static org.kmirror.engine.Values.partition;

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
import org.kmirror.engine.SyncTarget.GroupCommit;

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
    ask(message, Completion.DESCRIPTION, in -> logs.describe(leadership(in)));
  }

  void read(byte[] message) {
    ask(message, Completion.BATCHES, in -> logs.read(leadership(in), in.int64(), limit(in)));
  }

  void append(byte[] message, ByteBuffer batches) {
    ask(
        message,
        Completion.APPENDED,
        in -> logs.append(leadership(in), in.int64(), batches.asReadOnlyBuffer()));
  }

  void cut(byte[] message) {
    ask(
        message,
        Completion.NOTHING,
        in ->
            logs.cut(
                leadership(in),
                in.int64(),
                in.int64(),
                optionalOffset(in),
                in.list(Decoder::int64)));
  }

  void restart(byte[] message) {
    ask(message, Completion.NOTHING, in -> logs.restart(leadership(in), in.int64(), in.int64()));
  }

  void trim(byte[] message) {
    ask(message, Completion.OFFSET, in -> logs.trim(leadership(in), in.int64()));
  }

  void awaitReplicas(byte[] message) {
    ask(
        message,
        Completion.BROKERS,
        in ->
            logs.awaitReplicas(
                leadership(in),
                in.flag() ? ReplicaSet.ALL_ASSIGNED : ReplicaSet.IN_SYNC,
                Duration.ofMillis(in.int64())));
  }

  void listOpenTransactions(byte[] message) {
    ask(message, Completion.TRANSACTIONS, in -> logs.listOpenTransactions(leadership(in)));
  }

  void setWritable(byte[] message) {
    ask(message, Completion.NOTHING, in -> logs.setWritable(leadership(in), in.flag()));
  }

  void allowCompaction(byte[] message) {
    ask(message, Completion.NOTHING, in -> logs.allowCompaction(leadership(in), in.int64()));
  }

  void allowUploads(byte[] message) {
    ask(message, Completion.NOTHING, in -> logs.allowUploads(leadership(in), in.int64()));
  }

  void holdCleanup(byte[] message) {
    ask(message, Completion.EXTENT, in -> logs.holdCleanup(leadership(in)));
  }

  void preserve(byte[] message) {
    ask(message, Completion.NOTHING, in -> logs.preserve(leadership(in), in.int64(), in.int64()));
  }

  void awaitGuard(byte[] message) {
    ask(message, Completion.PRODUCERS, in -> logs.awaitGuard(leadership(in)));
  }

  void setAckLimit(byte[] message) {
    ask(message, Completion.NOTHING, in -> logs.setAckLimit(leadership(in), in.int64(), in.flag()));
  }

  void abortTransactions(byte[] message) {
    ask(message, Completion.NOTHING, in -> logs.abortTransactions(in.list(Decoder::int64)));
  }

  void listPreservedTails(byte[] message) {
    ask(message, Completion.TAILS, in -> logs.listPreservedTails());
  }

  void readPreservedTail(byte[] message) {
    ask(
        message,
        Completion.BATCHES,
        in -> logs.readPreservedTail(partition(in), in.int64(), in.int64(), limit(in)));
  }

  void purgePreservedTail(byte[] message) {
    ask(message, Completion.NOTHING, in -> logs.purgePreservedTail(partition(in), in.int64()));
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
        in -> new EpochBump(leadership(in), in.int32()),
        metadata::raiseLeaderEpochs);
  }

  void describeTopics(byte[] message) {
    askEach(message, Completion.TOPIC, Decoder::string, metadata::describeTopics);
  }

  void ensureTopics(byte[] message) {
    askEach(
        message,
        Completion.NOTHING,
        in -> new LocalTopic(in.string(), in.uuid(), in.int32(), in.int32(), in.int32()),
        metadata::ensureTopics);
  }

  void commitGroupOffsets(byte[] message) {
    askEach(message, Completion.GROUPS, HostCalls::groupCommit, sync::commitGroupOffsets);
  }

  void listGroupOffsets(byte[] message) {
    askEach(message, Completion.STORED_OFFSETS, Values::offsetsQuery, sync::listGroupOffsets);
  }

  void clampGroupOffsets(byte[] message) {
    askEach(message, Completion.GROUPS, Values::clamp, sync::clampGroupOffsets);
  }

  void describeTopicConfigs(byte[] message) {
    askEach(message, Completion.SETTINGS, Decoder::string, sync::describeTopicConfigs);
  }

  void alterTopicConfigs(byte[] message) {
    askEach(message, Completion.NOTHING, Values::configChange, sync::alterTopicConfigs);
  }

  void describeTopicDefaults(byte[] message) {
    ask(message, Completion.SETTINGS, in -> sync.describeTopicDefaults());
  }

  void checkTopics(byte[] message) {
    askEach(message, Completion.SETTINGS, Values::proposal, sync::checkTopics);
  }

  void describeGroupConfigs(byte[] message) {
    askEach(message, Completion.SETTINGS, Decoder::string, sync::describeGroupConfigs);
  }

  void alterGroupConfigs(byte[] message) {
    askEach(message, Completion.NOTHING, Values::configChange, sync::alterGroupConfigs);
  }

  void describeResources(byte[] message) {
    ask(message, Completion.RESOURCES, in -> sync.describeResources());
  }

  void describeAcls(byte[] message) {
    ask(message, Completion.ACLS, in -> sync.describeAcls());
  }

  void alterAcls(byte[] message) {
    ask(
        message,
        Completion.NOTHING,
        in -> sync.alterAcls(in.list(Values::acl), in.list(Values::acl)));
  }

  void describeQuotas(byte[] message) {
    ask(message, Completion.QUOTAS, in -> sync.describeQuotas());
  }

  void alterQuotas(byte[] message) {
    ask(
        message,
        Completion.NOTHING,
        in -> sync.alterQuotas(in.list(Values::quota), in.list(Values::quota)));
  }

  void describeScramUsers(byte[] message) {
    ask(message, Completion.SCRAM_USERS, in -> sync.describeScramUsers());
  }

  void describeFreeSpace(byte[] message) {
    ask(message, Completion.FREE_SPACE, in -> sync.describeFreeSpace());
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
      host.observer().log(Observer.Severity.values()[in.int32()], in.string());
    }
  }

  boolean mayReadFile(byte[] message) {
    return host.mayReadFile() != null && host.mayReadFile().test(new Decoder(message).string());
  }

  private static <T> void ask(
      byte[] message, Completion<T> completion, Function<Decoder, CompletableFuture<T>> call) {
    Decoder in = new Decoder(message);
    long token = in.int64();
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
    List<Long> tokens = in.list(Decoder::int64);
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

  /** An unsigned count of bytes, which is no use beyond what an array can hold. */
  private static int limit(Decoder in) {
    long bytes = in.int64();
    return bytes < 0 || bytes > Integer.MAX_VALUE ? Integer.MAX_VALUE : (int) bytes;
  }

  private static OptionalLong optionalOffset(Decoder in) {
    long offset = in.int64();
    return offset < 0 ? OptionalLong.empty() : OptionalLong.of(offset);
  }

  private static CatalogChange catalogChange(Decoder in) {
    return new CatalogChange(
        in.int64(),
        in.list(entry -> new CatalogEntry(entry.string(), entry.bytes(), entry.flag())),
        in.list(Decoder::string));
  }

  private static GroupCommit groupCommit(Decoder in) {
    return new GroupCommit(
        leadership(in),
        in.list(Values::groupOffset),
        in.list(Values::group),
        in.list(Values::group));
  }

  private static RecordKey recordKey(Decoder in) {
    return new RecordKey(in.string(), in.uuid(), in.int32());
  }

  private static RecordWrite recordWrite(Decoder in) {
    return new RecordWrite(recordKey(in), new RecordVersion(in.int32(), in.int32()), in.bytes());
  }
}
