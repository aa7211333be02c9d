# Prometheus's alert rules for ciorch. They expect a scrape job named `ciorch`, with every server as a target.
groups:
  - name: ciorch
    rules:
      - alert: CiorchHasNoLeader
        expr: absent(ciorch_leader{job="ciorch"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations: {summary: 'No server leads, so no webhook is accepted. Check the servers and the database.'}
      - alert: CiorchServerIsDown
        expr: up{job="ciorch"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: '{{ $labels.instance }} does not answer, so it could not take over.'}
      - alert: CiorchLeaderKeepsChanging
        expr: changes(ciorch_leader{job="ciorch"}[30m]) > 4
        labels: {severity: warning}
        annotations: {summary: '{{ $labels.instance }} keeps losing its lease. The database may be slow or restarting.'}
      - alert: CiorchCannotWrite
        expr: ciorch_store_behind{job="ciorch"} == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: 'The leader cannot write to its database, so no job starts. Its log has the cause.'}
      - alert: CiorchBucketIsAway
        expr: ciorch_bucket_up{job="ciorch"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: 'The bucket does not answer, or refuses the leader. Artifacts wait, and caches miss.'}
      - alert: CiorchHasNoAgents
        expr: ciorch_jobs_queued{job="ciorch"} > 0 and ciorch_jobs_running == 0 and ciorch_agent_slots == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: 'Jobs are waiting, and no agent is connected.'}
      - alert: CiorchLosesAgents
        expr: increase(ciorch_agents_lost_total{job="ciorch"}[1h]) > 3
        labels: {severity: warning}
        annotations: {summary: 'More than three agents were lost with their jobs in the last hour.'}
      - alert: CiorchDeliveriesWait
        expr: min_over_time(ciorch_deliveries_pending{job="ciorch"}[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Events have not started their runs. 'ciorch repo list' shows each repository's error."}
