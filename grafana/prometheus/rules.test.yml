# Run with `promtool test rules grafana/prometheus/rules.test.yml`.
rule_files: [rules.yml]
evaluation_interval: 1s

tests:
  - name: a node is down if it is dead or has no broker, but not if it restarts quickly or runs elsewhere
    interval: 1s
    input_series:
      - { series: 'up{job="quietloop", role="sensor"}', values: 1x9 0x30 }
      - { series: 'quietloop_node_up{role="sensor"}', values: 1x9 stale }
      - { series: 'up{job="quietloop", role="network"}', values: 1x40 }
      - { series: 'quietloop_node_up{role="network"}', values: 1x9 0x30 }
      - { series: 'up{job="quietloop", role="actuator"}', values: 1x14 0x4 1x20 }
      - { series: 'quietloop_node_up{role="actuator"}', values: 1x14 stale _x4 1x20 }
      - { series: 'up{job="quietloop", role="plant"}', values: 0x40 }
      - { series: 'quietloop_node_up{role="plant"}', values: 1x40 }
    alert_rule_test:
      - { alertname: NodeDown, eval_time: 19s, exp_alerts: [] }
      - alertname: NodeDown
        eval_time: 26s
        exp_alerts:
          - exp_labels: { role: sensor, severity: critical }
            exp_annotations: { summary: The sensor is dead or has lost the broker. }
          - exp_labels: { role: network, severity: critical }
            exp_annotations: { summary: The network is dead or has lost the broker. }

  - name: a divergence shows for a minute after the next run has begun
    interval: 1s
    input_series:
      - { series: 'quietloop_diverged{role="any"}', values: 0x9 1 0x90 }
      - { series: quietloop_unsafe_ticks_total, values: 0x7 200 400 0x90 }
    alert_rule_test:
      - { alertname: LoopOutsideSafeRange, eval_time: 7s, exp_alerts: [] }
      - alertname: LoopOutsideSafeRange
        eval_time: 9s
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: A state is outside the plant's safe range. }
      - { alertname: LoopDiverged, eval_time: 9s, exp_alerts: [] }
      - alertname: LoopDiverged
        eval_time: 60s
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: The loop has diverged. }
      - { alertname: LoopDiverged, eval_time: 75s, exp_alerts: [] }

  - name: an error that keeps growing is diverging, and one that jumps once or stays large is not
    interval: 1s
    input_series:
      - { series: quietloop_ticks_total, values: 0+200x30 }
      - series: quietloop_tracking_squared_error_total{signal="growing"}
        values: 0+1x4 8+4x4 40+16x4 168+64x4 680+256x4 2728+1024x4
      - { series: 'quietloop_tracking_squared_error_total{signal="jumping"}', values: 0+1x9 1009+1000x20 }
      - { series: 'quietloop_tracking_squared_error_total{signal="large"}', values: 0+5000x30 }
    alert_rule_test:
      - alertname: LoopDiverging
        eval_time: 27s
        exp_alerts:
          - exp_labels: { signal: growing, severity: warning }
            exp_annotations: { summary: The error of growing keeps growing. }

  - name: a trigger that fires on 95 % of ticks is reported, unless it is periodic
    interval: 1s
    input_series:
      - { series: quietloop_sampling_rate_hertz, values: 200x90 }
      - { series: 'quietloop_messages_total{link="uplink", type="event"}', values: 0+200x90 }
      - { series: 'quietloop_trigger_info{link="uplink", kind="periodic"}', values: 1x90 }
      - { series: 'quietloop_messages_total{link="downlink", type="event"}', values: 0+20x39 970+190x50 }
      - { series: 'quietloop_trigger_info{link="downlink", kind="adet"}', values: 1x90 }
    alert_rule_test:
      - { alertname: TriggerAlwaysFires, eval_time: 39s, exp_alerts: [] }
      - alertname: TriggerAlwaysFires
        eval_time: 80s
        exp_alerts:
          - exp_labels: { link: downlink, severity: warning }
            exp_annotations: { summary: "The downlink trigger fires on nearly every tick, and saves nothing." }
