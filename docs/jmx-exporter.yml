# Rules for Prometheus's JMX exporter. They give the Kafka plug-in's beans the names and labels of
# metrics.md. To add them to a file of your own, put them before its other rules.
includeObjectNames: ["kafka.server.mirror:*"]
rules:
  # The beans of each topic are the most, so they come first.
  - pattern: 'kafka.server.mirror<type=Mirror, name=LagOffsets, mirrorName=([^,]+), topic=([^,]+)><>Value:'
    name: kmirror_lag_offsets
    type: GAUGE
    labels: {mirror: $1, topic: $2}
  - pattern: 'kafka.server.mirror<type=Mirror, name=LagSeconds, mirrorName=([^,]+), topic=([^,]+)><>Value:'
    name: kmirror_lag_seconds
    type: GAUGE
    labels: {mirror: $1, topic: $2}
  - pattern: 'kafka.server.mirror<type=Mirror, name=FetchAgeSeconds, mirrorName=([^,]+), topic=([^,]+)><>Value:'
    name: kmirror_fetch_age_seconds
    type: GAUGE
    labels: {mirror: $1, topic: $2}
  - pattern: 'kafka.server.mirror<type=Mirror, name=StrayOffsets, mirrorName=([^,]+), topic=([^,]+)><>Value:'
    name: kmirror_stray_offsets
    type: GAUGE
    labels: {mirror: $1, topic: $2}

  # Each mirror's gauges.
  - pattern: 'kafka.server.mirror<type=Mirror, name=GroupOffsetsAgeSeconds, mirrorName=([^,]+)><>Value:'
    name: kmirror_group_offsets_age_seconds
    type: GAUGE
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=Groups, mirrorName=([^,]+)><>Value:'
    name: kmirror_groups
    type: GAUGE
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=SynchronousDelaySeconds, mirrorName=([^,]+)><>Value:'
    name: kmirror_synchronous_delay_seconds
    type: GAUGE
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=TroubledPartitions, mirrorName=([^,]+), trouble=([^,]+)><>Value:'
    name: kmirror_troubled_partitions
    type: GAUGE
    labels: {mirror: $1, trouble: $2}
  - pattern: 'kafka.server.mirror<type=Mirror, name=SyncFailing, mirrorName=([^,]+), step=([^,]+)><>Value:'
    name: kmirror_sync_failing
    type: GAUGE
    labels: {mirror: $1, step: $2}
  - pattern: 'kafka.server.mirror<type=Mirror, name=SynchronousPartitions, covered=([^,]+), mirrorName=([^,]+)><>Value:'
    name: kmirror_synchronous_partitions
    type: GAUGE
    labels: {covered: $1, mirror: $2}

  # Each mirror's counters.
  - pattern: 'kafka.server.mirror<type=Mirror, name=FetchedBytes, mirrorName=([^,]+)><>Count:'
    name: kmirror_fetched_bytes_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=AppendedBytes, mirrorName=([^,]+)><>Count:'
    name: kmirror_appended_bytes_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=ThrottledSeconds, mirrorName=([^,]+)><>Count:'
    name: kmirror_throttled_seconds_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=Fetches, mirrorName=([^,]+)><>Count:'
    name: kmirror_fetches_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=FetchFailures, mirrorName=([^,]+)><>Count:'
    name: kmirror_fetch_failures_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=AddedFetchers, mirrorName=([^,]+)><>Count:'
    name: kmirror_added_fetchers_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=CorruptBatches, mirrorName=([^,]+)><>Count:'
    name: kmirror_corrupt_batches_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=ReactiveBumps, mirrorName=([^,]+)><>Count:'
    name: kmirror_reactive_bumps_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=ProactiveBumps, mirrorName=([^,]+)><>Count:'
    name: kmirror_proactive_bumps_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=Cuts, mirrorName=([^,]+)><>Count:'
    name: kmirror_cuts_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=CutOffsets, mirrorName=([^,]+)><>Count:'
    name: kmirror_cut_offsets_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=Comparisons, mirrorName=([^,]+)><>Count:'
    name: kmirror_comparisons_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=RepeatedCopies, mirrorName=([^,]+)><>Count:'
    name: kmirror_repeated_copies_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=LostOffsets, mirrorName=([^,]+)><>Count:'
    name: kmirror_lost_offsets_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=AbortedTransactions, mirrorName=([^,]+)><>Count:'
    name: kmirror_aborted_transactions_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=SyncedGroupOffsets, mirrorName=([^,]+)><>Count:'
    name: kmirror_synced_group_offsets_total
    type: COUNTER
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=Mirror, name=ClampedGroupOffsets, mirrorName=([^,]+)><>Count:'
    name: kmirror_clamped_group_offsets_total
    type: COUNTER
    labels: {mirror: $1}

  # On a source.
  - pattern: 'kafka.server.mirror<type=Mirror, name=GuardedPartitions, guard=([^,]+)><>Value:'
    name: kmirror_guarded_partitions
    type: GAUGE
    labels: {guard: $1}

  # The KIP's.
  - pattern: 'kafka.server.mirror<type=MirrorMetadataManager, name=LogAlignmentPartitionState><>Value:'
    name: kmirror_partitions
    type: GAUGE
    labels: {state: LOG_ALIGNMENT}
  - pattern: 'kafka.server.mirror<type=MirrorMetadataManager, name=EpochFencingPartitionState><>Value:'
    name: kmirror_partitions
    type: GAUGE
    labels: {state: EPOCH_FENCING}
  - pattern: 'kafka.server.mirror<type=MirrorMetadataManager, name=MirroringPartitionState><>Value:'
    name: kmirror_partitions
    type: GAUGE
    labels: {state: MIRRORING}
  - pattern: 'kafka.server.mirror<type=MirrorMetadataManager, name=UleRecoveryPartitionState><>Value:'
    name: kmirror_partitions
    type: GAUGE
    labels: {state: ULE_RECOVERY}
  - pattern: 'kafka.server.mirror<type=MirrorMetadataManager, name=PausingPartitionState><>Value:'
    name: kmirror_partitions
    type: GAUGE
    labels: {state: PAUSING}
  - pattern: 'kafka.server.mirror<type=MirrorMetadataManager, name=PausedPartitionState><>Value:'
    name: kmirror_partitions
    type: GAUGE
    labels: {state: PAUSED}
  - pattern: 'kafka.server.mirror<type=MirrorMetadataManager, name=StoppingPartitionState><>Value:'
    name: kmirror_partitions
    type: GAUGE
    labels: {state: STOPPING}
  - pattern: 'kafka.server.mirror<type=MirrorMetadataManager, name=StoppedPartitionState><>Value:'
    name: kmirror_partitions
    type: GAUGE
    labels: {state: STOPPED}
  - pattern: 'kafka.server.mirror<type=MirrorMetadataManager, name=FailedPartitionState><>Value:'
    name: kmirror_partitions
    type: GAUGE
    labels: {state: FAILED}
  - pattern: 'kafka.server.mirror<type=MirrorSourceSyncer, name=MirrorTopicCount, mirrorName=([^,]+)><>Value:'
    name: kmirror_topics
    type: GAUGE
    labels: {mirror: $1}
  - pattern: 'kafka.server.mirror<type=MirrorSourceSyncer, name=TopicMetadataRefreshError><>Count:'
    name: kmirror_sync_failures_total
    type: COUNTER
    labels: {step: topics}
  - pattern: 'kafka.server.mirror<type=MirrorSourceSyncer, name=TopicConfigSyncError><>Count:'
    name: kmirror_sync_failures_total
    type: COUNTER
    labels: {step: configs}
  - pattern: 'kafka.server.mirror<type=MirrorSourceSyncer, name=ConsumerGroupOffsetSyncError><>Count:'
    name: kmirror_sync_failures_total
    type: COUNTER
    labels: {step: groups}
  - pattern: 'kafka.server.mirror<type=MirrorSourceSyncer, name=ShareGroupOffsetSyncError><>Count:'
    name: kmirror_sync_failures_total
    type: COUNTER
    labels: {step: share_groups}
  - pattern: 'kafka.server.mirror<type=MirrorSourceSyncer, name=AclSyncError><>Count:'
    name: kmirror_sync_failures_total
    type: COUNTER
    labels: {step: acls}
  - pattern: 'kafka.server.mirror<type=MirrorFetcherManager, name=MaxLag, clientId=MirrorReplica><>Value:'
    name: kmirror_max_lag_offsets
    type: GAUGE
  - pattern: 'kafka.server.mirror<type=MirrorFetcherManager, name=FailedPartitionsCount, clientId=MirrorReplica><>Value:'
    name: kmirror_failed_partitions
    type: GAUGE
