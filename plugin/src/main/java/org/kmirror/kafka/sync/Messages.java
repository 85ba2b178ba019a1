package org.kmirror.kafka.sync;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import org.apache.kafka.common.config.ConfigResource;
import org.kmirror.engine.Decoder;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Leadership;
import org.kmirror.engine.Result;
import org.kmirror.engine.SyncTarget.Acl;
import org.kmirror.engine.SyncTarget.ConfigChange;
import org.kmirror.engine.SyncTarget.Group;
import org.kmirror.engine.SyncTarget.GroupClamp;
import org.kmirror.engine.SyncTarget.GroupOffset;
import org.kmirror.engine.SyncTarget.OffsetsQuery;
import org.kmirror.engine.SyncTarget.Quota;
import org.kmirror.engine.SyncTarget.TopicProposal;
import org.kmirror.engine.Values;

/**
 * What {@link KafkaSyncTarget} sends. A request is the version, its name and its fields. A reply
 * has a result for each of its items, unless stated with the groups that the answer names.
 */
final class Messages {
  static final int ITEMS_MAX = 1_000_000;

  private static final int VERSION = 1;
  // Release 1.0.0 says so in these words, and with no kind of its own.
  private static final String UNSERVED = "this node does not serve that request to sync";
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

  /** Deletes a group's offset, or else renews it. */
  record Touch(Leadership leadership, Group group, boolean delete) {}

  interface Request {}

  record Commits(Stamp stamp, List<Commit> items) implements Request {}

  record Touches(Stamp stamp, List<Touch> items) implements Request {}

  /** For the groups of these partitions of {@code __consumer_offsets}. */
  record Clamps(Stamp stamp, List<Integer> shards, List<GroupClamp> items) implements Request {}

  /** Likewise. Each result has the stored offsets. */
  record Listing(List<Integer> shards, List<OffsetsQuery> items) implements Request {}

  /** For these partitions of the two internal topics. The reply is the node's resources. */
  record Inventory(List<Integer> groupShards, List<Integer> transactionShards) implements Request {}

  /** The reply is a flag: whether the broker has tiered storage. */
  record HasTier() implements Request {}

  /** Of topics, or of groups. */
  record Configs(ConfigResource.Type type, List<ConfigChange> items) implements Request {}

  /** Each result has the refused keys, with their reasons. */
  record Proposals(List<TopicProposal> items) implements Request {}

  record Acls(boolean create, List<Acl> items) implements Request {}

  /** Sets them, or else removes them. Each result has an offset of the metadata log to wait for. */
  record Quotas(boolean set, List<Quota> items) implements Request {}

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
    } else if (request instanceof Touches touches) {
      put(out.string("touches"), touches.stamp).list(touches.items, Messages::put);
    } else if (request instanceof Listing listing) {
      out.string("listing").list(listing.shards, Encoder::int32).list(listing.items, Values::put);
    } else if (request instanceof Inventory inventory) {
      out.string("inventory")
          .list(inventory.groupShards, Encoder::int32)
          .list(inventory.transactionShards, Encoder::int32);
    } else if (request instanceof HasTier) {
      out.string("has-tier");
    } else if (request instanceof Configs configs) {
      out.string(configs.type == ConfigResource.Type.GROUP ? "group-configs" : "configs")
          .list(configs.items, Values::put);
    } else if (request instanceof Proposals proposals) {
      out.string("proposals").list(proposals.items, Values::put);
    } else if (request instanceof Acls acls) {
      out.string("acls").flag(acls.create).list(acls.items, Values::put);
    } else if (request instanceof Quotas quotas) {
      out.string("quotas").flag(quotas.set).list(quotas.items, Values::put);
    }
    return out.toBytes();
  }

  static Request decode(byte[] request) {
    Decoder in = new Decoder(request, "a request to sync").version(VERSION);
    return switch (in.string()) {
      case "commits" -> new Commits(stamp(in), in.list(ITEMS_MAX, Messages::commit));
      case "touches" -> new Touches(stamp(in), in.list(ITEMS_MAX, Messages::touch));
      case "clamps" -> new Clamps(stamp(in), shards(in), in.list(ITEMS_MAX, Values::clamp));
      case "listing" -> new Listing(shards(in), in.list(ITEMS_MAX, Values::offsetsQuery));
      case "inventory" -> new Inventory(shards(in), shards(in));
      case "has-tier" -> new HasTier();
      case "configs" -> configs(ConfigResource.Type.TOPIC, in);
      case "group-configs" -> configs(ConfigResource.Type.GROUP, in);
      case "proposals" -> new Proposals(in.list(ITEMS_MAX, Values::proposal));
      case "acls" -> new Acls(in.flag(), in.list(ITEMS_MAX, Values::acl));
      case "quotas" -> new Quotas(in.flag(), in.list(ITEMS_MAX, Values::quota));
      default -> throw unserved();
    };
  }

  static HostException unserved() {
    return new HostException(Kind.FAILED, UNSERVED);
  }

  static boolean isUnserved(HostException error) {
    return error.getMessage() != null && error.getMessage().endsWith(UNSERVED);
  }

  static byte[] encodeReply(List<Result<List<Group>>> results) {
    return encodeReply(results, (out, groups) -> out.list(groups, Values::put));
  }

  static <T> byte[] encodeReply(List<Result<T>> results, BiConsumer<Encoder, T> value) {
    return new Encoder().list(results, (out, result) -> out.result(result, value)).toBytes();
  }

  static List<Result<List<Group>>> decodeReply(byte[] reply, int items) {
    return decodeReply(reply, items, in -> in.list(ITEMS_MAX, Values::group));
  }

  static <T> List<Result<T>> decodeReply(byte[] reply, int items, Function<Decoder, T> value) {
    List<Result<T>> results =
        new Decoder(reply, "the reply to a request to sync").list(items, in -> in.result(value));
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

  private static void put(Encoder out, Touch touch) {
    Values.put(Values.put(out, touch.leadership), touch.group).flag(touch.delete);
  }

  private static List<Integer> shards(Decoder in) {
    return in.list(ITEMS_MAX, Decoder::int32);
  }

  private static Configs configs(ConfigResource.Type type, Decoder in) {
    return new Configs(type, in.list(ITEMS_MAX, Values::configChange));
  }

  private static Touch touch(Decoder in) {
    return new Touch(Values.leadership(in), Values.group(in), in.flag());
  }

  private static Stamp stamp(Decoder in) {
    return new Stamp(in.int32(), in.int64(), in.int64());
  }

  private static Commit commit(Decoder in) {
    return new Commit(Values.leadership(in), Values.groupOffset(in));
  }
}
