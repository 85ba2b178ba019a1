package org.kmirror.engine;

import org.kmirror.engine.SyncTarget.Acl;
import org.kmirror.engine.SyncTarget.Group;
import org.kmirror.engine.SyncTarget.GroupClamp;
import org.kmirror.engine.SyncTarget.GroupOffset;
import org.kmirror.engine.SyncTarget.TopicConfigChange;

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

  public static Encoder put(Encoder out, GroupClamp clamp) {
    return put(out, clamp.leadership()).int64(clamp.offset()).int32(clamp.leaderEpoch());
  }

  /** What {@link #configChange} reads. */
  public static Encoder put(Encoder out, TopicConfigChange change) {
    out.string(change.topic()).settings(change.set());
    return out.list(change.removed(), Encoder::string);
  }

  /** What {@link #acl} reads. */
  public static Encoder put(Encoder out, Acl acl) {
    out.int8(acl.resourceType()).string(acl.resourceName()).int8(acl.patternType());
    out.string(acl.principal()).string(acl.host());
    return out.int8(acl.operation()).int8(acl.permission());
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

  public static GroupClamp clamp(Decoder in) {
    return new GroupClamp(leadership(in), in.int64(), in.int32());
  }

  public static TopicConfigChange configChange(Decoder in) {
    return new TopicConfigChange(in.string(), in.settings(), in.list(Decoder::string));
  }

  public static Acl acl(Decoder in) {
    return new Acl(
        in.int8(), in.string(), in.int8(), in.string(), in.string(), in.int8(), in.int8());
  }
}
