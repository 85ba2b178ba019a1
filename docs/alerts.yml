# Alert rules for Prometheus. metrics.md explains the series; adjust the thresholds to your needs.
groups:
  - name: kmirror
    rules:
      - alert: MirrorIsBehind
        expr: kmirror_lag_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A failover of {{ $labels.topic }} would lose up to {{ $value | humanizeDuration }} of records."
      - alert: MirrorGroupOffsetsAreOld
        expr: kmirror_group_offsets_age_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "After a failover of {{ $labels.mirror }}, consumer groups would re-read up to {{ $value | humanizeDuration }} of records."
      - alert: MirrorLagIsUnknown
        expr: kmirror_troubled_partitions{trouble="lag_unknown"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.mirror }} is not copying {{ $value }} partitions. --describe says why."
      - alert: MirrorNeedsRecovery
        expr: kmirror_troubled_partitions{trouble="needs_recovery"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.mirror }} has stopped retrying {{ $value }} FAILED partitions. Fix the cause, then run --recover."
      - alert: MirrorIsSuspect
        expr: kmirror_troubled_partitions{trouble="suspect"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.mirror }} has {{ $value }} partitions that may be missing records, and has not yet checked or repaired them. --describe says what it is waiting for."
      # increase() alone would miss what a counter has reached by its first scrape, as in a failback.
      - alert: MirrorLostRecords
        expr: >-
          increase(kmirror_lost_offsets_total[1h]) > 0
          or kmirror_lost_offsets_total > (last_over_time(kmirror_lost_offsets_total[1d] offset 1h)
            or kmirror_lost_offsets_total * 0)
        labels: {severity: critical}
        annotations:
          summary: "The source of {{ $labels.mirror }} deleted records before they were copied."
      - alert: MirrorCutATail
        expr: >-
          increase(kmirror_cuts_total[1h]) > 0
          or kmirror_cuts_total > (last_over_time(kmirror_cuts_total[1d] offset 1h)
            or kmirror_cuts_total * 0)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.mirror }} truncated records that its source does not have. --salvage lists the backups."
      - alert: MirrorSyncFails
        expr: kmirror_sync_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.mirror }} cannot sync {{ $labels.step }}. --describe says why."
      - alert: MirrorSourceHasStrayWrites
        expr: kmirror_stray_offsets > 0
        labels: {severity: critical}
        annotations:
          summary: "The old source of {{ $labels.mirror }} has {{ $value }} offsets of {{ $labels.topic }} that this cluster lacks. A producer may still be writing there."
      - alert: MirrorBlocksItsSource
        expr: kmirror_guarded_partitions{guard="unconfirmed"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions refuse writes, because their synchronous mirror is silent. Restore it, or run --synchronous off --force here."
      - alert: MirrorIsNotSynchronous
        expr: kmirror_synchronous_partitions{covered="false"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A failover of {{ $labels.mirror }} could lose acknowledged writes in {{ $value }} partitions. Run --synchronous on again."
      - alert: MirrorSynchronousIsSlow
        expr: kmirror_synchronous_delay_seconds > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Producers wait {{ $value | humanizeDuration }} for {{ $labels.mirror }} to confirm their writes."
      - alert: MirrorLeftItsSourceClosed
        expr: kmirror_guarded_partitions{guard="closed"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A switchover has closed {{ $value }} partitions, and they follow no other cluster. Finish or abort it, unless this cluster is being retired."
