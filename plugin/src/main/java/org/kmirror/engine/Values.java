package org.kmirror.engine;

import java.util.List;
import org.kmirror.engine.SyncTarget.Acl;
import org.kmirror.engine.SyncTarget.ConfigChange;
import org.kmirror.engine.SyncTarget.Group;
import org.kmirror.engine.SyncTarget.GroupClamp;
import org.kmirror.engine.SyncTarget.GroupOffset;
import org.kmirror.engine.SyncTarget.GroupTopics;
import org.kmirror.engine.SyncTarget.OffsetsQuery;
import org.kmirror.engine.SyncTarget.Quota;
import org.kmirror.engine.SyncTarget.QuotaPart;
import org.kmirror.engine.SyncTarget.Resources;
import org.kmirror.engine.SyncTarget.StoredOffset;
import org.kmirror.engine.SyncTarget.TopicProposal;

/** The encoding of the values that cross JNI, and then go on from node to node. */
public final class Values {
  private Values() {}

  public static Encoder put(Encoder out, PartitionId partition) {
    return out.string(partition.topic()).int32(partition.partition());
  }

  public static Encoder put(Encoder out, Leadership leadership) {
    return put(out, leadership.partition()).uuid(leadership.topicId()).int32(leadership.epoch());
  }

  public static Encoder put(Encoder out, Group group) {
    return out.string(group.id()).flag(group.share());
  }

  /** What {@link #groupOffset} reads. */
  public static Encoder put(Encoder out, GroupOffset offset) {
    put(out, offset.group()).int64(offset.offset());
    return out.int32(offset.leaderEpoch()).string(offset.metadata());
  }

  public static Encoder put(Encoder out, OffsetsQuery query) {
    return put(out, query.partition()).uuid(query.topicId());
  }

  public static Encoder put(Encoder out, StoredOffset stored) {
    return put(out, stored.position()).flag(stored.aging());
  }

  public static Encoder put(Encoder out, TopicProposal proposal) {
    return out.string(proposal.topic()).int32(proposal.replicas()).settings(proposal.settings());
  }

  /** What {@link #resources} reads. */
  public static Encoder put(Encoder out, Resources all) {
    out.flag(all.openWithoutAcls()).list(all.topics(), Encoder::string);
    out.list(all.groups(), (to, it) -> to.string(it.group()).list(it.topics(), Encoder::string));
    return out.list(all.transactionalIds(), Encoder::string);
  }

  public static Encoder put(Encoder out, GroupClamp clamp) {
    return put(out, clamp.leadership()).int64(clamp.offset()).int32(clamp.leaderEpoch());
  }

  /** What {@link #configChange} reads. */
  public static Encoder put(Encoder out, ConfigChange change) {
    out.string(change.name()).settings(change.set());
    return out.list(change.removed(), Encoder::string);
  }

  /** What {@link #acl} reads. */
  public static Encoder put(Encoder out, Acl acl) {
    out.int8(acl.resourceType()).string(acl.resourceName()).int8(acl.patternType());
    out.string(acl.principal()).string(acl.host());
    return out.int8(acl.operation()).int8(acl.permission());
  }

  /** What {@link #quota} reads. */
  public static Encoder put(Encoder out, Quota quota) {
    for (QuotaPart part : List.of(quota.user(), quota.clientId(), quota.ip())) {
      out.int32(part.kind()).string(part.name());
    }
    return out.string(quota.key()).real(quota.value());
  }

  public static PartitionId partition(Decoder in) {
    return new PartitionId(in.string(), in.int32());
  }

  public static Leadership leadership(Decoder in) {
    return new Leadership(partition(in), in.uuid(), in.int32());
  }

  public static Group group(Decoder in) {
    return new Group(in.string(), in.flag());
  }

  public static GroupOffset groupOffset(Decoder in) {
    return new GroupOffset(group(in), in.int64(), in.int32(), in.string());
  }

  public static OffsetsQuery offsetsQuery(Decoder in) {
    return new OffsetsQuery(partition(in), in.uuid());
  }

  public static StoredOffset storedOffset(Decoder in) {
    return new StoredOffset(groupOffset(in), in.flag());
  }

  public static TopicProposal proposal(Decoder in) {
    return new TopicProposal(in.string(), in.int32(), in.settings());
  }

  /** Its flag, topics, groups and transactional ids. */
  public static Resources resources(Decoder in) {
    return new Resources(
        in.flag(),
        in.list(Decoder::string),
        in.list(group -> new GroupTopics(group.string(), group.list(Decoder::string))),
        in.list(Decoder::string));
  }

  public static GroupClamp clamp(Decoder in) {
    return new GroupClamp(leadership(in), in.int64(), in.int32());
  }

  public static ConfigChange configChange(Decoder in) {
    return new ConfigChange(in.string(), in.settings(), in.list(Decoder::string));
  }

  public static Acl acl(Decoder in) {
    return new Acl(
        in.int8(), in.string(), in.int8(), in.string(), in.string(), in.int8(), in.int8());
  }

  public static Quota quota(Decoder in) {
    return new Quota(quotaPart(in), quotaPart(in), quotaPart(in), in.string(), in.real());
  }

  private static QuotaPart quotaPart(Decoder in) {
    return new QuotaPart(in.int32(), in.string());
  }
}
