groups:
  - name: saker
    rules:
      - alert: SakerDown
        expr: up{job="saker"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Saker does not answer on {{ $labels.node }}
          description: Pinned policies hold, but nothing is recorded and new containers get no policy.
      - alert: SakerAbsent
        expr: absent(up{job="saker"})
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Prometheus finds no pod of Saker
          description: Check the DaemonSet, and that Prometheus selects the PodMonitor's labels.
      - alert: SakerNotReady
        expr: saker_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Sessions on {{ $labels.node }} may be unwatched
          description: "`saker status` in the pod gives the reasons."
      - alert: SakerLosingEvents
        expr: increase(saker_lost_events_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Saker lost events on {{ $labels.node }}
          description: A session's record has a hole. Give the pod more CPU, or raise config.ring_size.
      - alert: SakerReloadFailed
        expr: saker_last_reload_failed == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The chart's values are not in force on {{ $labels.node }}
          description: The pod's log names the fault. Mend it now, since a pod that restarts will not come up.
      - alert: SakerWithoutRuntime
        expr: max without (runtime, socket) (saker_runtime_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No container runtime answers Saker on {{ $labels.node }}
          description: New pods lack their labels. Check the runtime, and the value runtimeDirectories.
      - alert: SakerOutputBehind
        expr: saker_output_lag_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The output {{ $labels.output }} is behind on {{ $labels.node }}
          description: Its receiver is down or slow. Records wait in the trail until retention takes them.
      - alert: SakerOutputIncomplete
        expr: increase(saker_output_refused_total[1h]) > 0 or increase(saker_output_lost_blocks_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: The output {{ $labels.output }} lacks records of {{ $labels.node }}
          description: Its receiver refused them, or retention took them first.
