groups:
  - name: quietloop
    rules:
      # A node that is not scraped is down, unless the recorder hears from it.
      - record: role:quietloop_node_up:max
        expr: max by (role) (quietloop_node_up) or 0 * max by (role) (up{job="quietloop"})

      - record: signal:quietloop_tracking_error:rms5s
        expr: |
          sqrt(
            sum by (signal) (rate(quietloop_tracking_squared_error_total[5s]))
            / scalar(sum(rate(quietloop_ticks_total[5s])))
          )

      - alert: NodeDown
        expr: role:quietloop_node_up:max == 0
        for: 10s
        labels: { severity: critical }
        annotations:
          summary: "The {{ $labels.role }} is dead or has lost the broker."

      # A run that has diverged ends, and the plant starts another, so this one stays on for a minute.
      - alert: LoopDiverged
        expr: max(max_over_time(quietloop_diverged[1m])) > 0
        labels: { severity: critical }
        annotations:
          summary: The loop has diverged.

      - alert: LoopOutsideSafeRange
        expr: sum(rate(quietloop_unsafe_ticks_total[5s])) > 0
        labels: { severity: critical }
        annotations:
          summary: A state is outside the plant's safe range.

      # Growth, and not size, so that it suits any plant. A single jump of the error does not set it off.
      - alert: LoopDiverging
        expr: signal:quietloop_tracking_error:rms5s > 1.5 * signal:quietloop_tracking_error:rms5s offset 5s
        for: 15s
        labels: { severity: warning }
        annotations:
          summary: "The error of {{ $labels.signal }} keeps growing."

      - alert: TriggerAlwaysFires
        expr: |
          sum by (link) (rate(quietloop_messages_total{type="event"}[10s]))
          / scalar(max(quietloop_sampling_rate_hertz)) > 0.9
          unless on (link) quietloop_trigger_info{kind="periodic"}
        for: 20s
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.link }} trigger fires on nearly every tick, and saves nothing."
