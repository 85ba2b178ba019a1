package org.kmirror.engine;

import java.util.Map;
import java.util.function.Predicate;

/**
 * What an engine runs on. It can do all that the engine asks, but store a v2 batch of epoch -1.
 *
 * @param settings the broker's; the engine reads those of {@code docs/settings.md}
 * @param tiersLogs the broker has a remote tier, and obeys {@link LogStore#allowUploads}
 * @param syncTarget null declares that the host has no consumer groups
 * @param cluster null for a single node
 * @param observer may be null
 * @param mayReadFile which local paths a mirror's settings may name; null allows none
 */
public record Host(
    String clusterId,
    int brokerId,
    Map<String, String> settings,
    LogStore logStore,
    boolean tiersLogs,
    MetadataLog metadataLog,
    SyncTarget syncTarget,
    Cluster cluster,
    Observer observer,
    Predicate<String> mayReadFile) {}
