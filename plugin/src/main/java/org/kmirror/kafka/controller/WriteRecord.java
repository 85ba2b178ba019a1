package org.kmirror.kafka.controller;

import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.MetadataLog.RecordVersion;
import org.kmirror.engine.MetadataLog.RecordWrite;
import org.kmirror.kafka.rpc.Encoder;
import org.kmirror.kafka.state.Slot;
import org.kmirror.kafka.state.StoredRecord;

/** Replaces a partition's record with {@code stored}, or drops it, if that is its next write. */
public record WriteRecord(byte[] stored, boolean drop) implements Operation {
  static final String NAME = "WriteRecord";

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
    RecordVersion present =
        StoredRecord.read(slot, settings).map(RecordWrite::version).orElse(RecordVersion.NONE);
    HostException refusal = write.version().refusalAfter(present).orElse(null);
    if (refusal != null) {
      throw refusal;
    }
    return slot.write(settings, drop ? new byte[0] : stored);
  }
}
