# SPDX-License-Identifier: GPL-2.0
# Prometheus alert rules for the output of `gcache_stat --prometheus`.
groups:
  - name: gpucache
    rules:
      - alert: GpucacheSsdFailed
        expr: gpucache_state{state="ssd_failed"} == 1
        labels:
          severity: critical
        annotations:
          summary: The SSD of {{ $labels.cache }} has failed, and writes fail. Run gcache_stat.

      - alert: GpucacheWithoutSsd
        expr: max without (state) (gpucache_state{state=~"retired|detached"}) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cache }} runs without an SSD. Attach one with gcache_ctl."

      - alert: GpucacheSsdErrors
        expr: sum without (op) (increase(gpucache_device_errors_total{device="ssd"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: The SSD of {{ $labels.cache }} has had I/O errors.

      # Not an increase: a load may find one before the first sample, and the SSD stays suspect.
      - alert: GpucacheChecksumErrors
        expr: gpucache_checksum_errors_total > 0
        labels:
          severity: warning
        annotations:
          summary: The SSD of {{ $labels.cache }} has returned wrong data. Run gcache_stat.

      - alert: GpucacheDataLost
        expr: |
          gpucache_lost_bytes > 0
            or (gpucache_dirty_bytes > 0 and ignoring (state) gpucache_state{state="retired"} == 1)
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.cache }} has lost dirty data. Run gcache_stat."

      - alert: GpucacheArrayBehind
        expr: |
          gpucache_oldest_dirty_seconds > (gpucache_max_dirty_seconds > 0)
            and gpucache_idle_delay_seconds > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cache }} has dirty data that is older than max_dirty_seconds."

      # An idle delay of 0 holds dirty data on purpose, and a long one may hold it for over an hour.
      - alert: GpucacheDirtyNotDraining
        expr: |
          gpucache_dirty_bytes > gpucache_lost_bytes
            and rate(gpucache_writeback_bytes_total[5m]) == 0
            and (gpucache_idle_delay_seconds > 0 <= 300 or gpucache_draining == 1)
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cache }} has dirty data, and has written none back for an hour."

      - alert: GpucacheWritebackPaused
        expr: gpucache_writeback_paused == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The writeback of {{ $labels.cache }} is paused. Run gcache_stat.

      - alert: GpucacheOriginErrors
        expr: |
          gpucache_origin_failing == 1
            or sum without (device, op)
              (increase(gpucache_device_errors_total{device="origin"}[15m])) > 0
        labels:
          severity: critical
        annotations:
          summary: The origin of {{ $labels.cache }} fails I/O.

      - alert: GpucacheDeviceStalled
        expr: |
          gpucache_device_wait_seconds{device="origin"} >= 60
            or (gpucache_device_wait_seconds >= 60
              unless ignoring (device, state) gpucache_state{state="retired"} == 1)
        labels:
          severity: critical
        annotations:
          summary: The {{ $labels.device }} of {{ $labels.cache }} has not answered for a minute.

      - alert: GpucacheSecondHolder
        expr: gpucache_other_holders > 0
        labels:
          severity: critical
        annotations:
          summary: Something uses the {{ $labels.device }} of {{ $labels.cache }} past the cache. Run gcache_stat.

      # A snapshot is listed as safe only when quiesce has ended.
      - alert: GpucacheUnsafeSnapshot
        expr: gpucache_unsafe_snapshots > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.device }} of {{ $labels.cache }} has a snapshot that may lack data. Run gcache_stat.

      - alert: GpucacheArrayDegraded
        expr: gpucache_missing_members > 0
        labels:
          severity: warning
        annotations:
          summary: A mirror or array under the {{ $labels.device }} of {{ $labels.cache }} is degraded.

      - alert: GpucacheArrayReshaping
        expr: gpucache_reshaping == 1
        labels:
          severity: warning
        annotations:
          summary: An array under the {{ $labels.device }} of {{ $labels.cache }} is reshaping.

      - alert: GpucacheExtentsUsedUp
        expr: gpucache_extents_used_up == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cache }} has space left, but no extents. It needs a smaller -b."

      - alert: GpucachePinOutdated
        expr: gpucache_pinned_paths{state=~"changed|missing"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cache }} has a {{ $labels.state }} pinned path. Run gcache_warm --list."

      - alert: GpucacheOriginGrown
        expr: gpucache_origin_bytes > gpucache_volume_bytes
        for: 15m
        labels:
          severity: info
        annotations:
          summary: The origin of {{ $labels.cache }} has outgrown it. Run gcache_ctl {{ $labels.cache }} grow.

      - alert: GpucacheOriginShrunk
        expr: gpucache_origin_bytes > 0 < gpucache_volume_bytes
        labels:
          severity: critical
        annotations:
          summary: The origin of {{ $labels.cache }} is smaller than the volume. Restore its size.

      - alert: GpucacheMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?gpucache.prom"} > 300
        labels:
          severity: warning
        annotations:
          summary: The cache metrics are not being updated. Check gpucache-metrics.timer.
