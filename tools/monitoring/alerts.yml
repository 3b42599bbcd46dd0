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

      - alert: GpucacheDataLost
        expr: |
          gpucache_lost_bytes > 0
            or (gpucache_dirty_bytes > 0 and ignoring (state) gpucache_state{state="retired"} == 1)
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.cache }} has lost dirty data. Run gcache_stat."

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

      - alert: GpucacheOriginErrors
        expr: |
          gpucache_origin_failing == 1
            or sum without (device, op)
              (increase(gpucache_device_errors_total{device="origin"}[15m])) > 0
        labels:
          severity: critical
        annotations:
          summary: The origin of {{ $labels.cache }} fails I/O.

      - alert: GpucacheMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?gpucache.prom"} > 300
        labels:
          severity: warning
        annotations:
          summary: The cache metrics are not being updated. Check gpucache-metrics.timer.
