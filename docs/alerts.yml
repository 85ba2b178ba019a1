# Alert rules for Prometheus. metrics.md explains the series; fit the thresholds to your needs.
groups:
  - name: kmirror
    rules:
      - alert: MirrorIsBehind
        expr: kmirror_lag_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A failover of {{ $labels.topic }} would lack up to {{ $value | humanizeDuration }} of records."
      - alert: MirrorGroupOffsetsAreOld
        expr: kmirror_group_offsets_age_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "After a failover of {{ $labels.mirror }}, groups would read up to {{ $value | humanizeDuration }} of records again."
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
          summary: "{{ $labels.mirror }} has given up on {{ $value }} partitions. Mend the cause, then --recover."
      - alert: MirrorIsSuspect
        expr: kmirror_troubled_partitions{trouble="suspect"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.mirror }} has yet to compare or copy again {{ $value }} partitions that may lack records. --describe says what it waits for."
      - alert: MirrorLostRecords
        expr: increase(kmirror_lost_offsets_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "The source of {{ $labels.mirror }} deleted records before they were copied."
      - alert: MirrorCutATail
        expr: increase(kmirror_cuts_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.mirror }} cut records that its source lacks. --salvage lists them."
      - alert: MirrorSyncFails
        expr: kmirror_sync_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.mirror }} cannot sync {{ $labels.step }}. --describe says why."
