# For `promtool test rules`.
rule_files: [../../packaging/monitoring/alerts.yml]
evaluation_interval: 30s
tests:
  - interval: 30s
    input_series:
      # One takes over from the other, and later loses the database.
      - {series: 'ciorch_leader{job="ciorch", instance="a"}', values: 1 1 0x20}
      - {series: 'ciorch_leader{job="ciorch", instance="b"}', values: 0 0 0 1 1 1 1 0x15}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 3m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{alertname="CiorchHasNoLeader"}', value: 1}]
