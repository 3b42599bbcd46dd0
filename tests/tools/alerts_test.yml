# SPDX-License-Identifier: GPL-2.0
# For `promtool test rules`. Each test lists all alerts that fire, so none fires without cause.
rule_files: [../../tools/monitoring/alerts.yml]
evaluation_interval: 1m
tests:
  - name: states
    interval: 1m
    input_series:
      - {series: 'gpucache_state{cache="a",state="ok"}', values: 1 1 0x20}
      - {series: 'gpucache_state{cache="a",state="ssd_failed"}', values: 0 0 1 0x20}
      - {series: 'gpucache_state{cache="a",state="retired"}', values: 0 0 0 1x20}
      - {series: 'gpucache_state{cache="a",state="detached"}', values: 0x20}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, cache) (ALERTS{alertstate="firing"})', eval_time: 1m}
      - expr: *firing
        eval_time: 2m
        exp_samples: [{labels: '{alertname="GpucacheSsdFailed",cache="a"}', value: 1}]
      - {expr: *firing, eval_time: 5m}
      - expr: *firing
        eval_time: 9m
        exp_samples: [{labels: '{alertname="GpucacheWithoutSsd",cache="a"}', value: 1}]

  - name: errors and loss
    interval: 1m
    input_series:
      - {series: 'gpucache_device_errors_total{cache="a",device="ssd",op="read"}', values: 0x4 1x40}
      - {series: 'gpucache_device_errors_total{cache="b",device="origin",op="write"}', values: 0x4 3x40}
      - {series: 'gpucache_origin_failing{cache="b"}', values: 0x4 1x3 0x40}
      - {series: 'gpucache_origin_failing{cache="c"}', values: 0x4 1x3 0x40}
      - {series: 'gpucache_lost_bytes{cache="a"}', values: 0x4 4096x3 0x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m}
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="GpucacheSsdErrors",cache="a"}', value: 1}
          - {labels: '{alertname="GpucacheDataLost",cache="a"}', value: 1}
          - {labels: '{alertname="GpucacheOriginErrors",cache="b"}', value: 1}
          - {labels: '{alertname="GpucacheOriginErrors",cache="c"}', value: 1}
      - {expr: *firing, eval_time: 30m}
    alert_rule_test:
      - alertname: GpucacheDataLost
        eval_time: 6m
        exp_alerts:
          - exp_labels: {cache: a, severity: critical}
            exp_annotations: {summary: a has lost dirty data. Run gcache_stat.}

  - name: corruption, and an array that is behind
    interval: 1m
    input_series:
      - {series: 'gpucache_checksum_errors_total{cache="rotten"}', values: 0x4 1x10 0x10}
      - {series: 'gpucache_oldest_dirty_seconds{cache="late"}', values: 0+60x14 20x10}
      - {series: 'gpucache_oldest_dirty_seconds{cache="held"}', values: 0+60x30}
      - {series: 'gpucache_oldest_dirty_seconds{cache="unbounded"}', values: 0+60x30}
      - {series: 'gpucache_max_dirty_seconds{cache="late"}', values: 300x30}
      - {series: 'gpucache_max_dirty_seconds{cache="held"}', values: 300x30}
      - {series: 'gpucache_max_dirty_seconds{cache="unbounded"}', values: 0x30}
      - {series: 'gpucache_idle_delay_seconds{cache="late"}', values: 30x30}
      - {series: 'gpucache_idle_delay_seconds{cache="held"}', values: 0x30}
      - {series: 'gpucache_idle_delay_seconds{cache="unbounded"}', values: 30x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="GpucacheChecksumErrors",cache="rotten"}', value: 1}
          - {labels: '{alertname="GpucacheArrayBehind",cache="late"}', value: 1}
      - {expr: *firing, eval_time: 20m}

  - name: dirty data that is stuck, being written back, or held on purpose
    interval: 1m
    input_series:
      - {series: 'gpucache_dirty_bytes{cache="stuck"}', values: 4096x90}
      - {series: 'gpucache_dirty_bytes{cache="busy"}', values: 4096x90}
      - {series: 'gpucache_dirty_bytes{cache="held"}', values: 4096x90}
      - {series: 'gpucache_lost_bytes{cache="stuck"}', values: 0x90}
      - {series: 'gpucache_lost_bytes{cache="busy"}', values: 0x90}
      - {series: 'gpucache_lost_bytes{cache="held"}', values: 0x90}
      - {series: 'gpucache_writeback_bytes_total{cache="stuck"}', values: 7x90}
      - {series: 'gpucache_writeback_bytes_total{cache="busy"}', values: 0+4096x90}
      - {series: 'gpucache_writeback_bytes_total{cache="held"}', values: 0x90}
      - {series: 'gpucache_idle_delay_seconds{cache="stuck"}', values: 30x90}
      - {series: 'gpucache_idle_delay_seconds{cache="busy"}', values: 30x90}
      - {series: 'gpucache_idle_delay_seconds{cache="held"}', values: 0x90}
    promql_expr_test:
      - {expr: *firing, eval_time: 55m}
      - expr: *firing
        eval_time: 70m
        exp_samples: [{labels: '{alertname="GpucacheDirtyNotDraining",cache="stuck"}', value: 1}]

  - name: dirty data that was given up
    interval: 1m
    input_series:
      - {series: 'gpucache_dirty_bytes{cache="a"}', values: 4096x4}
      - {series: 'gpucache_state{cache="a",state="retired"}', values: 0 0 1x2}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m}
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="GpucacheDataLost",cache="a"}', value: 1}]

  - name: devices that do not answer
    interval: 1m
    input_series:
      - {series: 'gpucache_device_wait_seconds{cache="a",device="ssd"}', values: 59 60 0}
      - {series: 'gpucache_device_wait_seconds{cache="b",device="origin"}', values: 2 62 0}
      - {series: 'gpucache_device_wait_seconds{cache="retired",device="ssd"}', values: 100+60x2}
      - {series: 'gpucache_state{cache="a",state="retired"}', values: 0x2}
      - {series: 'gpucache_state{cache="b",state="retired"}', values: 1x2}
      - {series: 'gpucache_state{cache="retired",state="retired"}', values: 1x2}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m}
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="GpucacheDeviceStalled",cache="a"}', value: 1}
          - {labels: '{alertname="GpucacheDeviceStalled",cache="b"}', value: 1}
      - {expr: *firing, eval_time: 2m}
    alert_rule_test:
      - alertname: GpucacheDeviceStalled
        eval_time: 1m
        exp_alerts:
          - exp_labels: {cache: a, device: ssd, severity: critical}
            exp_annotations: {summary: The ssd of a has not answered for a minute.}
          - exp_labels: {cache: b, device: origin, severity: critical}
            exp_annotations: {summary: The origin of b has not answered for a minute.}

  - name: what surrounds a cache
    interval: 1m
    input_series:
      - {series: 'gpucache_other_holders{cache="a",device="origin"}', values: 0 1x20 0}
      - {series: 'gpucache_unsafe_snapshots{cache="a",device="origin"}', values: 0 1x20 0}
      - {series: 'gpucache_missing_members{cache="a",device="ssd"}', values: 0 1x20 0}
      - {series: 'gpucache_reshaping{cache="a",device="origin"}', values: 0 1x20 0}
      - {series: 'gpucache_writeback_paused{cache="a"}', values: 0 1x20 0}
      - {series: 'gpucache_extents_used_up{cache="a"}', values: 0 1x20 0}
      - {series: 'gpucache_pinned_paths{cache="a",state="ok"}', values: 3x22}
      - {series: 'gpucache_pinned_paths{cache="a",state="unmounted"}', values: 1x22}
      - {series: 'gpucache_pinned_paths{cache="a",state="changed"}', values: 0 1x20 0}
      - {series: 'gpucache_pinned_paths{cache="a",state="missing"}', values: 0 2x20 0}
      - {series: 'gpucache_origin_bytes{cache="a"}', values: 10 20x21}
      - {series: 'gpucache_volume_bytes{cache="a"}', values: 10x21 20}
      - {series: 'gpucache_origin_bytes{cache="b"}', values: 10 5x20 0}
      - {series: 'gpucache_volume_bytes{cache="b"}', values: 10x22}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m}
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - &holder {labels: '{alertname="GpucacheSecondHolder",cache="a"}', value: 1}
          - &degraded {labels: '{alertname="GpucacheArrayDegraded",cache="a"}', value: 1}
          - &reshaping {labels: '{alertname="GpucacheArrayReshaping",cache="a"}', value: 1}
          - &shrunk {labels: '{alertname="GpucacheOriginShrunk",cache="b"}', value: 1}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - *holder
          - *degraded
          - *reshaping
          - *shrunk
          - {labels: '{alertname="GpucacheWritebackPaused",cache="a"}', value: 1}
          - {labels: '{alertname="GpucacheUnsafeSnapshot",cache="a"}', value: 1}
          - {labels: '{alertname="GpucacheExtentsUsedUp",cache="a"}', value: 1}
          - {labels: '{alertname="GpucachePinOutdated",cache="a"}', value: 2}
          - {labels: '{alertname="GpucacheOriginGrown",cache="a"}', value: 1}
      - {expr: *firing, eval_time: 22m}

  - name: a timer that has stopped
    interval: 1m
    input_series:
      - {series: 'node_textfile_mtime_seconds{file="/x/gpucache.prom"}', values: 0+60x10 600x20}
      - {series: 'node_textfile_mtime_seconds{file="/x/other.prom"}', values: 0x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 12m}
      - expr: *firing
        eval_time: 17m
        exp_samples: [{labels: '{alertname="GpucacheMetricsStale"}', value: 1}]
