# For `promtool test rules`. Each alert stays quiet on a near miss, and then fires.
rule_files: [../../deploy/prometheus/alerts.yaml]

tests:
  - name: a machine goes from no alarm to a warning to danger, and nobody acknowledges it
    interval: 1m
    input_series:
      - { series: 'qdvmd_asset_alarm_level{asset="pump"}', values: 0x9 1x9 2x60 }
      - { series: 'qdvmd_asset_unacknowledged_alarms{asset="pump"}', values: 0x9 1x70 }
    alert_rule_test:
      - { eval_time: 9m, alertname: MachineWarning }
      - eval_time: 10m
        alertname: MachineWarning
        exp_alerts:
          - exp_labels: { severity: warning, asset: pump }
            exp_annotations: { summary: pump has a warning alarm. }
      - { eval_time: 19m, alertname: MachineDanger }
      - { eval_time: 20m, alertname: MachineWarning }
      - eval_time: 20m
        alertname: MachineDanger
        exp_alerts:
          - exp_labels: { severity: critical, asset: pump }
            exp_annotations: { summary: pump has a danger alarm. }
      - { eval_time: 69m, alertname: MachineAlarmUnacknowledged }
      - eval_time: 70m
        alertname: MachineAlarmUnacknowledged
        exp_alerts:
          - exp_labels: { severity: warning, asset: pump }
            exp_annotations: { summary: Nobody has acknowledged the alarm on pump in an hour. }

  - name: a silent machine and a dead sensor are unwatched, but a stopped machine is not
    interval: 1m
    input_series:
      - { series: 'qdvmd_asset_state{asset="pump",state="silent"}', values: 1x10 }
      - { series: 'qdvmd_asset_state{asset="fan",state="dead_sensor"}', values: 1x10 }
      - { series: 'qdvmd_asset_state{asset="mill",state="stopped"}', values: 1x10 }
      - { series: 'qdvmd_asset_state{asset="mill",state="silent"}', values: 0x10 }
    alert_rule_test:
      - { eval_time: 4m, alertname: MachineUnwatched }
      - eval_time: 5m
        alertname: MachineUnwatched
        exp_alerts:
          - exp_labels: { severity: warning, asset: pump, state: silent }
            exp_annotations: { summary: "A fault on pump would go unseen: its state is silent." }
          - exp_labels: { severity: warning, asset: fan, state: dead_sensor }
            exp_annotations: { summary: "A fault on fan would go unseen: its state is dead_sensor." }

  - name: a gap now and then is no alert
    interval: 1m
    input_series:
      - { series: 'qdvmd_point_gaps_total{asset="pump",point="de"}', values: 0+2x20 }
      - { series: 'qdvmd_point_gaps_total{asset="pump",point="nde"}', values: 0x9 3x10 }
    alert_rule_test:
      - eval_time: 20m
        alertname: MachineSamplesLost
        exp_alerts:
          - exp_labels: { severity: warning, asset: pump, point: de }
            exp_annotations: { summary: The samples of pump/de keep breaking off. }

  - name: one restart is no alert
    interval: 1m
    input_series:
      - { series: 'up{job="qdvmd",instance="nano"}', values: 1x4 0 1x3 0x5 }
      - { series: 'process_start_time_seconds{job="qdvmd",instance="nano"}', values: 0x4 300x9 900 960x5 }
    promql_expr_test:
      - { eval_time: 11m, expr: 'ALERTS{alertstate="firing"}' }
    alert_rule_test:
      - eval_time: 12m
        alertname: QdvmdDown
        exp_alerts:
          - exp_labels: { severity: critical, job: qdvmd, instance: nano }
            exp_annotations: { summary: "nano does not answer, or refuses the token." }
      - { eval_time: 15m, alertname: QdvmdRestarting }
      - eval_time: 16m
        alertname: QdvmdRestarting
        exp_alerts:
          - exp_labels: { severity: warning, job: qdvmd, instance: nano }
            exp_annotations: { summary: nano keeps restarting. Check its log and its memory limit. }

  - name: a caller's mistakes and a short rush are no alert
    interval: 1m
    input_series:
      - { series: 'qdvmd_errors_total{instance="nano",cause="shape"}', values: 0+50x40 }
      - { series: 'qdvmd_errors_total{instance="nano",cause="internal"}', values: 0x19 1x20 }
      - { series: 'qdvmd_errors_total{instance="nano",cause="overloaded"}', values: 0 90x19 99+9x20 }
    alert_rule_test:
      - { eval_time: 6m, alertname: QdvmdOverloaded }
      - { eval_time: 19m, alertname: QdvmdInternalErrors }
      - eval_time: 20m
        alertname: QdvmdInternalErrors
        exp_alerts:
          - exp_labels: { severity: warning, instance: nano, cause: internal }
            exp_annotations: { summary: nano failed a request by a fault of its own. See its log. }
      - eval_time: 27m
        alertname: QdvmdOverloaded
        exp_alerts:
          - exp_labels: { severity: warning, instance: nano, cause: overloaded }
            exp_annotations: { summary: "nano is turning requests away, because its queue is full." }

  - name: a model is out of its depth only if most of many verdicts are unknown
    interval: 1m
    input_series:
      - { series: 'qdvmd_verdicts_total{model="bearing",fault="unknown"}', values: 0+6x40 }
      - { series: 'qdvmd_verdicts_total{model="bearing",fault="normal"}', values: 0+4x40 }
      - { series: 'qdvmd_verdicts_total{model="motor",fault="unknown"}', values: 0+4x40 }
      - { series: 'qdvmd_verdicts_total{model="motor",fault="normal"}', values: 0+6x40 }
      - { series: 'qdvmd_verdicts_total{model="grid",fault="unknown"}', values: 0+1x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: QdvmdUnfamiliarSignals
        exp_alerts:
          - exp_labels: { severity: warning, model: bearing }
            exp_annotations: { summary: Most of what bearing is sent is unlike its training data. }

  - name: a failed reload, and a worker that dies and stays away
    interval: 1m
    input_series:
      - { series: 'qdvmd_model_reload_failures_total{instance="nano"}', values: 0x19 1x40 }
      - { series: 'qdvmd_tensorrt_worker_restarts_total{instance="nano"}', values: 0x19 1x40 }
      - { series: 'qdvmd_tensorrt_fallback{instance="nano"}', values: 1x4 0x14 1x40 }
    promql_expr_test:
      - { eval_time: 14m, expr: 'ALERTS{alertstate="firing"}' }
    alert_rule_test:
      - eval_time: 20m
        alertname: QdvmdModelReloadFailed
        exp_alerts:
          - exp_labels: { severity: warning, instance: nano }
            exp_annotations: { summary: "nano found a bad bundle. The old one serves, but a restart would fail." }
      - eval_time: 20m
        alertname: QdvmdTensorrtWorkerRestarted
        exp_alerts:
          - exp_labels: { severity: warning, instance: nano }
            exp_annotations: { summary: The TensorRT worker of nano died or hung. }
      - eval_time: 25m
        alertname: QdvmdTensorrtFallback
        exp_alerts:
          - exp_labels: { severity: warning, instance: nano }
            exp_annotations: { summary: nano answers from the CPU in place of the GPU. Run qdvmd doctor. }

  - name: the disk fills and the broker leaves, first for a moment and then for good
    interval: 1m
    input_series:
      - { series: 'qdvmd_record_unsaved_writes{instance="nano"}', values: 0 3 0x7 1+1x10 }
      - { series: 'qdvmd_mqtt_connected{instance="nano"}', values: 1 0x2 1x5 0x10 }
    promql_expr_test:
      - { eval_time: 1m, expr: 'ALERTS{alertstate="firing"}' }
      - { eval_time: 11m, expr: 'ALERTS{alertstate="firing"}' }
    alert_rule_test:
      - eval_time: 12m
        alertname: QdvmdRecordNotSaved
        exp_alerts:
          - exp_labels: { severity: critical, instance: nano }
            exp_annotations: { summary: nano cannot save its record. Free some disk space before it restarts. }
      - eval_time: 15m
        alertname: QdvmdBrokerAway
        exp_alerts:
          - exp_labels: { severity: critical, instance: nano }
            exp_annotations: { summary: "nano cannot reach its MQTT broker, so its alarms are waiting." }
