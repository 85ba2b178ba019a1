package org.kmirror.engine;

import java.util.Map;
import java.util.function.Predicate;

/**
 * What an engine runs on. The host has Apache Kafka's abilities, but for the three named here.
 *
 * @param settings the broker's; the engine reads those of {@code docs/settings.md}
 * @param syncTarget may be null
 * @param cluster null for a single node
 * @param observer may be null
 * @param mayReadFile which local paths a mirror's settings may name; null allows none
 * @param legacyBatches it stores the formats v0 and v1
 * @param epochlessBatches it stores format v2 with epoch -1
 * @param appendBytesMax an append is larger than this only if it is a single batch
 */
public record Host(
    String clusterId,
    int brokerId,
    Map<String, String> settings,
    LogStore logStore,
    MetadataLog metadataLog,
    SyncTarget syncTarget,
    Cluster cluster,
    Observer observer,
    Predicate<String> mayReadFile,
    boolean legacyBatches,
    boolean epochlessBatches,
    int appendBytesMax) {}
