groups:
  - name: toolmend
    rules:
      - alert: ToolmendDown
        # By the job's name, as in prometheus.yml, or by the label that a job such as `kubernetes-pods` copies from the
        # pod. `toolmend_database_up` shows that an instance answers, under whatever labels it is scraped.
        expr: |
          up{job="toolmend"} == 0
          or up{app_kubernetes_io_name="toolmend"} == 0
          or (absent(toolmend_database_up) unless on () (up{job="toolmend"} or up{app_kubernetes_io_name="toolmend"}))
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: toolmend does not answer Prometheus.

      - alert: ToolmendServerErrors
        expr: |
          sum by (application) (rate(toolmend_requests_total{status=~"5.."}[5m]))
            / sum by (application) (rate(toolmend_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of requests fail. The log says whether the upstream or toolmend is the cause.

      - alert: ToolmendUpstreamFailsRetries
        expr: |
          sum by (application) (increase(toolmend_upstream_failures_total{attempt="retry"}[30m])) >= 5
          and
          sum by (application) (increase(toolmend_upstream_failures_total{attempt="retry"}[30m]))
            / sum by (application) (increase(toolmend_reprompts_total[30m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The upstream fails or refuses over 5% of re-prompts. The metric's `cause` and the log say how.

      - alert: ToolmendDatabaseDown
        expr: toolmend_database_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The database is away. Calls are checked against the last known registry.

      - alert: ToolmendReloadRefused
        expr: toolmend_config_valid == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A config or tool file is bad, and the last good one is still in use. The log names the line.

      - alert: ToolmendJournalDropping
        expr: increase(toolmend_journal_dropped_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The database can't take the journal's entries, so statistics have a gap.

      - alert: ToolmendCallsLost
        # Those that were lost to a failed retry are not the model's fault, and are taken off.
        expr: |
          (
            sum by (application, tool) (
              increase(toolmend_tool_calls_total{outcome="exhausted"}[30m])
              or -increase(toolmend_calls_lost_upstream_total[30m])
            ) >= 5
          )
            / sum by (application, tool) (increase(toolmend_tool_calls_total[30m])) > 0.02
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 2% of a tool's calls are still wrong at the cap.

      - alert: ToolmendSchemaConflict
        # `increase` misses a series' first count.
        expr: |
          increase(toolmend_schema_conflicts_total[15m]) > 0
          or (toolmend_schema_conflicts_total unless toolmend_schema_conflicts_total offset 15m)
        labels: {severity: critical}
        annotations:
          summary: No call can satisfy both the app's schema and the registered one. The log names the field.

      - alert: ToolmendManyReprompts
        expr: |
          sum by (application, model) (increase(toolmend_reprompts_total[30m])) >= 20
          and
          sum by (application, model) (increase(toolmend_reprompts_total[30m]))
            / sum by (application, model) (increase(toolmend_tool_calls_total[30m])) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A model needs more than one re-prompt in five calls. See the suggestions at /ui.

      - alert: ToolmendSlowChecks
        expr: histogram_quantile(0.99, sum by (application, le) (rate(toolmend_check_seconds_bucket[10m]))) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Checks take over 100 ms. Look for a costly pattern, union or rule.
