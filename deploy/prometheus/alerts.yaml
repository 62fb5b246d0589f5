groups:
  # The service has already applied persistence and hysteresis, so a machine's alarm waits no longer here.
  - name: machines
    rules:
      - alert: MachineDanger
        expr: qdvmd_asset_alarm_level == 2
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.asset }} has a danger alarm."
      - alert: MachineWarning
        expr: qdvmd_asset_alarm_level == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.asset }} has a warning alarm."
      - alert: MachineAlarmUnacknowledged
        expr: qdvmd_asset_unacknowledged_alarms > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "Nobody has acknowledged the alarm on {{ $labels.asset }} in an hour."
      - alert: MachineUnwatched
        expr: qdvmd_asset_state{state=~"silent|dead_sensor"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A fault on {{ $labels.asset }} would go unseen: its state is {{ $labels.state }}."
      - alert: MachineSamplesLost
        expr: increase(qdvmd_point_gaps_total[15m]) > 10
        labels: { severity: warning }
        annotations:
          summary: "The samples of {{ $labels.asset }}/{{ $labels.point }} keep breaking off."

  - name: service
    rules:
      - alert: QdvmdDown
        expr: up{job="qdvmd"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the token."
      - alert: QdvmdRestarting
        expr: changes(process_start_time_seconds{job="qdvmd"}[30m]) > 2
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps restarting. Check its log and its memory limit."
      - alert: QdvmdInternalErrors
        expr: increase(qdvmd_errors_total{cause="internal"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} failed a request by a fault of its own. See its log."
      - alert: QdvmdOverloaded
        expr: increase(qdvmd_errors_total{cause="overloaded"}[2m]) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is turning requests away, because its queue is full."
      - alert: QdvmdUnfamiliarSignals
        expr: >
          sum without (fault) (increase(qdvmd_verdicts_total{fault="unknown"}[15m]))
          / (sum without (fault) (increase(qdvmd_verdicts_total[15m])) >= 20) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Most of what {{ $labels.model }} is sent is unlike its training data."
      - alert: QdvmdModelReloadFailed
        expr: increase(qdvmd_model_reload_failures_total[30m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} found a bad bundle. The old one serves, but a restart would fail."
      - alert: QdvmdTensorrtWorkerRestarted
        expr: increase(qdvmd_tensorrt_worker_restarts_total[30m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "The TensorRT worker of {{ $labels.instance }} died or hung."
      - alert: QdvmdTensorrtFallback
        expr: qdvmd_tensorrt_fallback > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} answers from the CPU in place of the GPU. Run qdvmd doctor."
      - alert: QdvmdRecordNotSaved
        expr: qdvmd_record_unsaved_writes > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot save its record. Free some disk space before it restarts."
      - alert: QdvmdBrokerAway
        expr: qdvmd_mqtt_connected == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach its MQTT broker, so its alarms are waiting."
