package org.kmirror.engine;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.kmirror.engine.LogStore.Appended;
import org.kmirror.engine.LogStore.CleanupExtent;
import org.kmirror.engine.LogStore.Description;
import org.kmirror.engine.LogStore.OpenTransaction;
import org.kmirror.engine.LogStore.PreservedTail;
import org.kmirror.engine.MetadataLog.LocalTopic;
import org.kmirror.engine.SyncTarget.Acl;
import org.kmirror.engine.SyncTarget.Group;
import org.kmirror.engine.SyncTarget.Quota;
import org.kmirror.engine.SyncTarget.Resources;
import org.kmirror.engine.SyncTarget.ScramUser;
import org.kmirror.engine.SyncTarget.StoredOffset;

/** Ends a token of the C API with one kind of answer. */
final class Completion<T> {
  static final Completion<Void> NOTHING = of(Native::complete, (out, nothing) -> {});
  static final Completion<ByteBuffer> BATCHES =
      new Completion<>((token, buffer) -> Native.completeBytes(token, remaining(buffer)));
  static final Completion<Optional<byte[]>> RECORD =
      new Completion<>((token, value) -> Native.completeBytes(token, value.orElse(new byte[0])));
  static final Completion<Description> DESCRIPTION =
      of(Native::completeDescription, Completion::description);
  static final Completion<Appended> APPENDED =
      of(Native::completeAppend, (out, log) -> out.int64(log.end()).int64(log.committedEnd()));
  static final Completion<Long> OFFSET = of(Native::completeOffset, Encoder::int64);
  static final Completion<List<Integer>> BROKERS = listOf(Native::completeBrokers, Encoder::int32);
  static final Completion<List<Long>> PRODUCERS = listOf(Native::completeProducers, Encoder::int64);
  static final Completion<List<OpenTransaction>> TRANSACTIONS =
      listOf(Native::completeTransactions, Completion::transaction);
  static final Completion<List<PreservedTail>> TAILS =
      listOf(Native::completeTails, Completion::tail);
  static final Completion<CleanupExtent> EXTENT = of(Native::completeCleanup, Completion::extent);
  static final Completion<Optional<LocalTopic>> TOPIC =
      of(Native::completeTopic, Completion::topic);
  static final Completion<List<Group>> GROUPS = listOf(Native::completeGroups, Values::put);
  static final Completion<List<StoredOffset>> STORED_OFFSETS =
      listOf(Native::completeStoredOffsets, Values::put);
  static final Completion<Resources> RESOURCES = of(Native::completeResources, Values::put);
  static final Completion<Map<String, String>> SETTINGS =
      of(Native::completeSettings, Encoder::settings);
  static final Completion<List<Acl>> ACLS = listOf(Native::completeAcls, Values::put);
  static final Completion<List<Quota>> QUOTAS = listOf(Native::completeQuotas, Values::put);
  static final Completion<List<ScramUser>> SCRAM_USERS =
      listOf(Native::completeScramUsers, (out, it) -> out.string(it.name()).int32(it.mechanism()));
  static final Completion<Long> FREE_SPACE = of(Native::completeFreeSpace, Encoder::int64);
  static final Completion<List<Result<byte[]>>> ANSWERS =
      listOf(Native::completeAnswers, Completion::answer);
  static final Completion<List<String>> TEXTS = listOf(Native::completeTexts, Encoder::string);

  private final BiConsumer<Long, T> complete;

  private Completion(BiConsumer<Long, T> complete) {
    this.complete = complete;
  }

  /** Ends the token whatever the value is, and does not throw. */
  void end(long token, T value) {
    try {
      complete.accept(token, value);
    } catch (RuntimeException | Error e) {
      fail(token, e);
    }
  }

  /** Does nothing to a token that has ended. */
  static void fail(long token, Throwable failure) {
    Native.fail(token, error(new Encoder(), HostException.from(failure)).toBytes());
  }

  private static <T> Completion<T> of(BiConsumer<Long, byte[]> send, BiConsumer<Encoder, T> write) {
    return new Completion<>(
        (token, value) -> {
          Encoder out = new Encoder();
          write.accept(out, value);
          send.accept(token, out.toBytes());
        });
  }

  private static <T> Completion<List<T>> listOf(
      BiConsumer<Long, byte[]> send, BiConsumer<Encoder, T> item) {
    return of(send, (out, items) -> out.list(items, item));
  }

  private static byte[] remaining(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.get(buffer.position(), bytes);
    return bytes;
  }

  private static void description(Encoder out, Description log) {
    out.int64(log.start()).int64(log.end()).int64(log.committedEnd());
    out.flag(log.neverHeldBatch()).flag(log.tier().isPresent());
    log.tier().ifPresent(tier -> tier(out, tier));
    out.list(log.epochs(), (to, entry) -> to.int32(entry.epoch()).int64(entry.start()));
  }

  private static void tier(Encoder out, LogStore.Tier tier) {
    out.flag(tier.draining()).flag(tier.uploadHeld());
    out.int64(tier.localStart()).int64(tier.cutFloor()).int64(tier.roomBytes());
    out.string(tier.trouble());
  }

  private static void transaction(Encoder out, OpenTransaction open) {
    out.int64(open.producerId()).int16(open.producerEpoch());
    out.int32(open.coordinatorEpoch()).int64(open.firstOffset());
  }

  private static void tail(Encoder out, PreservedTail tail) {
    Values.put(out, tail.partition()).int64(tail.id()).uuid(tail.topicId());
    out.int64(tail.begin()).int64(tail.end()).int64(tail.cut());
    out.int64(tail.bytes()).int64(tail.timeMs()).string(tail.location());
    out.list(tail.kept(), Encoder::int64);
  }

  private static void extent(Encoder out, CleanupExtent extent) {
    out.int64(extent.start()).int64(extent.compactedEnd()).list(extent.awaited(), Encoder::int32);
  }

  private static void topic(Encoder out, Optional<LocalTopic> topic) {
    out.flag(topic.isPresent());
    topic.ifPresent(
        it -> out.string(it.name()).uuid(it.id()).int32(it.partitionCount()).int32(it.replicas()));
  }

  private static void answer(Encoder out, Result<byte[]> result) {
    if (result.error() == null) {
      out.int32(0).bytes(result.value());
    } else {
      error(out, result.error());
    }
  }

  private static Encoder error(Encoder out, HostException error) {
    return out.int32(error.kind().code()).string(Objects.toString(error.getMessage(), ""));
  }
}
