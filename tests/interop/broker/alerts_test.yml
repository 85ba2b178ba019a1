# For `promtool test rules`: each alert fires on its trouble, and none on a healthy mirror.
rule_files: [../../../docs/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'kmirror_lag_seconds{mirror="ill",topic="t"}', values: 90x40}
      - {series: 'kmirror_lag_seconds{mirror="well",topic="t"}', values: 1x40}
      - {series: 'kmirror_troubled_partitions{mirror="ill",trouble="lag_unknown"}', values: 1x40}
      - {series: 'kmirror_troubled_partitions{mirror="ill",trouble="needs_recovery"}', values: 1x40}
      - {series: 'kmirror_troubled_partitions{mirror="ill",trouble="suspect"}', values: 1x40}
      - {series: 'kmirror_troubled_partitions{mirror="well",trouble="suspect"}', values: 0x20 1x19}
      - {series: 'kmirror_troubled_partitions{mirror="well",trouble="lag_unknown"}', values: 1 0x39}
      - {series: 'kmirror_lost_offsets_total{mirror="ill"}', values: 0 7x39}
      - {series: 'kmirror_lost_offsets_total{mirror="well"}', values: 0x40}
      - {series: 'kmirror_cuts_total{mirror="ill"}', values: 0 1x39}
      - {series: 'kmirror_sync_failing{mirror="ill",step="acls"}', values: 1x40}
      - {series: 'kmirror_sync_failing{mirror="well",step="acls"}', values: 1 0x39}
      - {series: 'kmirror_group_offsets_age_seconds{mirror="ill"}', values: 90x40}
      - {series: 'kmirror_group_offsets_age_seconds{mirror="well"}', values: 90 4x39}
      - {series: 'kmirror_stray_offsets{mirror="ill",topic="t"}', values: 3x40}
      - {series: 'kmirror_stray_offsets{mirror="well",topic="t"}', values: 0x40}
      - {series: 'kmirror_synchronous_partitions{mirror="ill",covered="false"}', values: 1x40}
      - {series: 'kmirror_synchronous_partitions{mirror="well",covered="true"}', values: 1x40}
      - {series: 'kmirror_synchronous_delay_seconds{mirror="ill"}', values: 2x40}
      - {series: 'kmirror_synchronous_delay_seconds{mirror="well"}', values: 0.02x40}
      - {series: 'kmirror_guarded_partitions{guard="unconfirmed"}', values: 1x40}
      - {series: 'kmirror_guarded_partitions{guard="closed"}', values: 1x40}
      - {series: 'kmirror_guarded_partitions{guard="synchronous"}', values: 1x40}
    promql_expr_test:
      - expr: count by (mirror) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{mirror="ill"}', value: 11}
          - {labels: '{}', value: 2}
  # A counter fires for an hour after it rose, even if no scrape saw it before that.
  - interval: 1m
    input_series:
      - {series: 'kmirror_cuts_total{mirror="new"}', values: _x150 1x60}
      - {series: 'kmirror_lost_offsets_total{mirror="was-down"}', values: 0x10 _x140 7x60}
      - {series: 'kmirror_lost_offsets_total{mirror="restarted"}', values: 7x150 0 2x60}
      - {series: 'kmirror_lost_offsets_total{mirror="long-ago"}', values: 0 7x210}
      - {series: 'kmirror_cuts_total{mirror="missed-scrapes"}', values: 1x100 _x30 1x80}
    promql_expr_test:
      - expr: count by (mirror) (ALERTS{alertstate="firing"})
        eval_time: 180m
        exp_samples:
          - {labels: '{mirror="new"}', value: 1}
          - {labels: '{mirror="was-down"}', value: 1}
          - {labels: '{mirror="restarted"}', value: 1}
