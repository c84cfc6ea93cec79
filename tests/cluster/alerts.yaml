# For `promtool test rules`: node a is well, and b has each trouble.
rule_files: [../../charts/saker/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="saker",node="a"}', values: 1x20}
      - {series: 'up{job="saker",node="b"}', values: 0x20}
      - {series: 'saker_ready{job="saker",node="a"}', values: 1x20}
      - {series: 'saker_ready{job="saker",node="b"}', values: 0x20}
      - {series: 'saker_lost_events_total{job="saker",node="a"}', values: 7x20}
      - {series: 'saker_lost_events_total{job="saker",node="b"}', values: 0+1x20}
      - {series: 'saker_last_reload_failed{job="saker",node="a"}', values: 0x20}
      - {series: 'saker_last_reload_failed{job="saker",node="b"}', values: 1x20}
      - {series: 'saker_runtime_up{job="saker",node="a",runtime="cri"}', values: 1x20}
      - {series: 'saker_runtime_up{job="saker",node="b",runtime="cri"}', values: 0x20}
      - {series: 'saker_runtime_up{job="saker",node="a",runtime="docker"}', values: 0x20}
      - {series: 'saker_runtime_up{job="saker",node="b",runtime="docker"}', values: 0x20}
      - {series: 'saker_output_lag_seconds{job="saker",node="a"}', values: 2x20}
      - {series: 'saker_output_lag_seconds{job="saker",node="b"}', values: 400x20}
      - {series: 'saker_output_refused_total{job="saker",node="a"}', values: 0x20}
      - {series: 'saker_output_refused_total{job="saker",node="b"}', values: 0+1x20}
    promql_expr_test:
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SakerDown",node="b"}', value: 1}
          - {labels: '{alertname="SakerNotReady",node="b"}', value: 1}
          - {labels: '{alertname="SakerLosingEvents",node="b"}', value: 1}
          - {labels: '{alertname="SakerReloadFailed",node="b"}', value: 1}
          - {labels: '{alertname="SakerWithoutRuntime",node="b"}', value: 1}
          - {labels: '{alertname="SakerOutputBehind",node="b"}', value: 1}
          - {labels: '{alertname="SakerOutputIncomplete",node="b"}', value: 1}
  - interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="SakerAbsent"}', value: 1}]
