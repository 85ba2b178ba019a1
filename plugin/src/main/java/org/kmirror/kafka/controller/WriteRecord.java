package org.kmirror.kafka.controller;

import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.MetadataLog.RecordVersion;
import org.kmirror.engine.MetadataLog.RecordWrite;
import org.kmirror.kafka.state.Slot;
import org.kmirror.kafka.state.StoredRecord;

/** Replaces a partition's record with {@code stored}, or drops it, if that is its next write. */
public record WriteRecord(byte[] stored, boolean drop) implements Operation {
  static final String NAME = "WriteRecord";

  private static final RecordVersion NONE = new RecordVersion(-1, 0);
  // The name becomes part of a setting's key.
  private static final Pattern MIRROR_NAME = Pattern.compile("[A-Za-z0-9._-]{1,249}");

  /** Stores the write. */
  public static WriteRecord of(RecordWrite write) {
    return new WriteRecord(StoredRecord.encode(write), false);
  }

  /** Drops the record, unless it has been written since. */
  public static WriteRecord dropping(RecordWrite last) {
    RecordVersion next =
        new RecordVersion(last.version().leaderEpoch(), last.version().stateEpoch() + 1);
    return new WriteRecord(
        StoredRecord.encode(new RecordWrite(last.key(), next, new byte[0])), true);
  }

  @Override
  public byte[] encode() {
    return new Encoder().string(NAME).bytes(stored).flag(drop).toBytes();
  }

  @Override
  public List<ApiMessageAndVersion> plan(Quorum quorum) {
    if (stored.length > StoredRecord.BYTES_MAX) {
      throw new HostException(
          Kind.INVALID, "a partition's record may have " + StoredRecord.BYTES_MAX + " bytes");
    }
    RecordWrite write = StoredRecord.decode(stored);
    if (!MIRROR_NAME.matcher(write.key().mirror()).matches()) {
      throw new HostException(Kind.INVALID, "that is not the name of a mirror");
    }
    Slot slot = StoredRecord.slot(write.key());
    Map<String, String> settings = quorum.settings(slot.resource());
    checkFollows(
        StoredRecord.read(slot, settings).map(RecordWrite::version).orElse(NONE), write.version());
    return slot.write(settings, drop ? new byte[0] : stored);
  }

  // The rule that capi/kmirror.h states for a node without the library. A controller loads none, so
  // that no native fault can take the quorum down.
  private static void checkFollows(RecordVersion stored, RecordVersion next) {
    if (next.leaderEpoch() < stored.leaderEpoch()) {
      throw new HostException(Kind.FENCED, "leader epoch " + stored.leaderEpoch() + " has written");
    }
    if (next.stateEpoch() != stored.stateEpoch() + 1) {
      throw new HostException(
          Kind.CONFLICT,
          "state epoch " + next.stateEpoch() + " does not follow " + stored.stateEpoch());
    }
  }
}
