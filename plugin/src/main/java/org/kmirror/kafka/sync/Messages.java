package org.kmirror.kafka.sync;

import java.util.ArrayList;
import java.util.List;
import java.util.function.ToIntFunction;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Leadership;
import org.kmirror.engine.Result;
import org.kmirror.engine.SyncTarget.Acl;
import org.kmirror.engine.SyncTarget.Group;
import org.kmirror.engine.SyncTarget.GroupClamp;
import org.kmirror.engine.SyncTarget.GroupOffset;
import org.kmirror.engine.SyncTarget.TopicConfigChange;
import org.kmirror.engine.Values;

/**
 * What {@link KafkaSyncTarget} sends. A request is the version, its name and its fields. A reply
 * has a result for each of its items, with the groups that the answer names, if any.
 */
final class Messages {
  private static final int VERSION = 1;
  private static final int ITEMS_MAX = 1_000_000;
  // Keeps what one request writes within one batch of Kafka's own logs, and below 10,000 records.
  private static final int CHUNK_BYTES = 512 << 10;
  private static final int ITEM_OVERHEAD_BYTES = 256;

  /** Orders the calls of one broker, also across its restarts. */
  record Stamp(int broker, long brokerEpoch, long sequence) {
    boolean isBefore(Stamp other) {
      return brokerEpoch != other.brokerEpoch
          ? brokerEpoch < other.brokerEpoch
          : sequence < other.sequence;
    }
  }

  record Commit(Leadership leadership, GroupOffset offset) {}

  interface Request {}

  record Commits(Stamp stamp, List<Commit> items) implements Request {}

  /** For the groups of these partitions of {@code __consumer_offsets}. */
  record Clamps(Stamp stamp, List<Integer> shards, List<GroupClamp> items) implements Request {}

  record Configs(List<TopicConfigChange> items) implements Request {}

  record Acls(boolean create, List<Acl> items) implements Request {}

  private Messages() {}

  /** Splits items among requests. {@code characters} counts those of an item's strings. */
  static <T> List<List<T>> chunks(List<T> items, ToIntFunction<T> characters) {
    List<List<T>> chunks = new ArrayList<>();
    long room = 0;
    for (T item : items) {
      long bytes = ITEM_OVERHEAD_BYTES + 3L * characters.applyAsInt(item);
      if (bytes > room) {
        chunks.add(new ArrayList<>());
        room = CHUNK_BYTES;
      }
      chunks.get(chunks.size() - 1).add(item);
      room -= bytes;
    }
    return chunks;
  }

  static byte[] encode(Request request) {
    Encoder out = new Encoder().int32(VERSION);
    if (request instanceof Commits commits) {
      put(out.string("commits"), commits.stamp).list(commits.items, Messages::put);
    } else if (request instanceof Clamps clamps) {
      put(out.string("clamps"), clamps.stamp)
          .list(clamps.shards, Encoder::int32)
          .list(clamps.items, Values::put);
    } else if (request instanceof Configs configs) {
      out.string("configs").list(configs.items, Values::put);
    } else if (request instanceof Acls acls) {
      out.string("acls").flag(acls.create).list(acls.items, Values::put);
    }
    return out.toBytes();
  }

  static Request decode(byte[] request) {
    Decoder in = new Decoder(request, "a request to sync").version(VERSION);
    return switch (in.string()) {
      case "commits" -> new Commits(stamp(in), in.list(ITEMS_MAX, Messages::commit));
      case "clamps" ->
          new Clamps(
              stamp(in), in.list(ITEMS_MAX, Decoder::int32), in.list(ITEMS_MAX, Values::clamp));
      case "configs" -> new Configs(in.list(ITEMS_MAX, Values::configChange));
      case "acls" -> new Acls(in.flag(), in.list(ITEMS_MAX, Values::acl));
      default -> throw unserved();
    };
  }

  static HostException unserved() {
    return new HostException(Kind.FAILED, "this node does not serve that request to sync");
  }

  static byte[] encodeReply(List<Result<List<Group>>> results) {
    return new Encoder()
        .list(results, (out, result) -> out.result(result, (to, all) -> to.list(all, Values::put)))
        .toBytes();
  }

  static List<Result<List<Group>>> decodeReply(byte[] reply, int items) {
    List<Result<List<Group>>> results =
        new Decoder(reply, "the reply to a request to sync")
            .list(items, in -> in.result(from -> from.list(ITEMS_MAX, Values::group)));
    if (results.size() != items) {
      throw new HostException(Kind.OUTCOME_UNKNOWN, "a request to sync was answered only in part");
    }
    return results;
  }

  private static Encoder put(Encoder out, Stamp stamp) {
    return out.int32(stamp.broker).int64(stamp.brokerEpoch).int64(stamp.sequence);
  }

  private static void put(Encoder out, Commit commit) {
    Values.put(Values.put(out, commit.leadership), commit.offset);
  }

  private static Stamp stamp(Decoder in) {
    return new Stamp(in.int32(), in.int64(), in.int64());
  }

  private static Commit commit(Decoder in) {
    return new Commit(Values.leadership(in), Values.groupOffset(in));
  }
}
