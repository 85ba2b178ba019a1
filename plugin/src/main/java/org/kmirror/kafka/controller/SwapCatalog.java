package org.kmirror.kafka.controller;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.server.common.ApiMessageAndVersion;
import org.kmirror.engine.Encoder;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.kafka.state.CatalogHead;
import org.kmirror.kafka.state.StoredCatalog;

/** Replaces the catalog with the one value {@code stored}, if that is its next version. */
public record SwapCatalog(byte[] stored) implements Operation {
  static final String NAME = "SwapCatalog";

  @Override
  public byte[] encode() {
    return new Encoder().string(NAME).bytes(stored).toBytes();
  }

  @Override
  public List<ApiMessageAndVersion> plan(Quorum quorum) {
    if (stored.length > StoredCatalog.ONE_VALUE_BYTES_MAX) {
      throw new HostException(
          Kind.INVALID,
          "the mirror metadata may have " + StoredCatalog.ONE_VALUE_BYTES_MAX + " bytes");
    }
    Map<String, String> settings = quorum.settings(StoredCatalog.SLOT.resource());
    CatalogHead present = CatalogHead.read(settings);
    StoredCatalog next = StoredCatalog.decode(stored);
    CatalogHead.checkFollows(next.version(), present.version());
    List<ApiMessageAndVersion> records =
        new ArrayList<>(StoredCatalog.SLOT.write(settings, stored));
    records.addAll(quorum.members().plan(present.hasTopics(), next.hasTopics()));
    records.addAll(AvoidProducerIds.planFirst(quorum));
    return records;
  }
}
