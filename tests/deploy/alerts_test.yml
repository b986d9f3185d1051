# For `promtool test rules`: each alert fires on its fault, and none fires on a healthy day.
rule_files: [../../deploy/prometheus/alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="toolmend"}', values: 1x60}
      - {series: toolmend_database_up, values: 1x60}
      - {series: toolmend_config_valid, values: 1x60}
      - {series: toolmend_journal_dropped_total, values: 3x60}
      - {series: 'toolmend_schema_conflicts_total{application="a",tool="t"}', values: 2x60}
      - {series: 'toolmend_requests_total{application="a",status="200"}', values: 0+100x60}
      - {series: 'toolmend_requests_total{application="a",status="502"}', values: 0+1x60}
      - {series: 'toolmend_tool_calls_total{application="a",model="m",tool="t",outcome="valid"}', values: 0+100x60}
      - {series: 'toolmend_tool_calls_total{application="a",model="m",tool="t",outcome="exhausted"}', values: 0+1x60}
      - {series: 'toolmend_reprompts_total{application="a",model="m"}', values: 0+5x60}
      - {series: 'toolmend_check_seconds_bucket{application="a",le="0.01"}', values: 0+100x60}
      - {series: 'toolmend_check_seconds_bucket{application="a",le="+Inf"}', values: 0+100x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 55m, exp_samples: []}

  - interval: 1m
    input_series:
      - {series: 'up{job="toolmend"}', values: 0x60}
      - {series: toolmend_database_up, values: 0x60}
      - {series: toolmend_config_valid, values: 0x60}
      - {series: toolmend_journal_dropped_total, values: 0+1x60}
      - {series: 'toolmend_schema_conflicts_total{application="a",tool="t"}', values: _x50 1x10}
      - {series: 'toolmend_requests_total{application="a",status="200"}', values: 0+100x60}
      - {series: 'toolmend_requests_total{application="a",status="502"}', values: 0+10x60}
      - {series: 'toolmend_tool_calls_total{application="a",model="m",tool="t",outcome="valid"}', values: 0+100x60}
      - {series: 'toolmend_tool_calls_total{application="a",model="m",tool="t",outcome="exhausted"}', values: 0+5x60}
      - {series: 'toolmend_reprompts_total{application="a",model="m"}', values: 0+30x60}
      - {series: 'toolmend_upstream_failures_total{application="a",attempt="retry",cause="503"}', values: 0+2x60}
      - {series: 'toolmend_calls_lost_upstream_total{application="a",tool="t"}', values: 0+2x60}
      - {series: 'toolmend_check_seconds_bucket{application="a",le="0.1"}', values: 0+90x60}
      - {series: 'toolmend_check_seconds_bucket{application="a",le="0.5"}', values: 0+100x60}
      - {series: 'toolmend_check_seconds_bucket{application="a",le="+Inf"}', values: 0+100x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 55m
        exp_samples:
          - {labels: '{alertname="ToolmendDown"}', value: 1}
          - {labels: '{alertname="ToolmendServerErrors"}', value: 1}
          - {labels: '{alertname="ToolmendUpstreamFailsRetries"}', value: 1}
          - {labels: '{alertname="ToolmendDatabaseDown"}', value: 1}
          - {labels: '{alertname="ToolmendReloadRefused"}', value: 1}
          - {labels: '{alertname="ToolmendJournalDropping"}', value: 1}
          - {labels: '{alertname="ToolmendCallsLost"}', value: 1}
          - {labels: '{alertname="ToolmendSchemaConflict"}', value: 1}
          - {labels: '{alertname="ToolmendManyReprompts"}', value: 1}
          - {labels: '{alertname="ToolmendSlowChecks"}', value: 1}

  - name: calls that upstream loses are blamed on upstream alone
    interval: 1m
    input_series:
      - {series: toolmend_database_up, values: 1x60}
      - {series: 'toolmend_tool_calls_total{application="a",model="m",tool="t",outcome="valid"}', values: 0+100x60}
      - {series: 'toolmend_tool_calls_total{application="a",model="m",tool="t",outcome="exhausted"}', values: 0+5x60}
      - {series: 'toolmend_calls_lost_upstream_total{application="a",tool="t"}', values: 0+5x60}
      - {series: 'toolmend_reprompts_total{application="a",model="m"}', values: 0+5x60}
      - {series: 'toolmend_upstream_failures_total{application="a",attempt="retry",cause="503"}', values: 0+5x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS)
        eval_time: 55m
        exp_samples: [{labels: '{alertname="ToolmendUpstreamFailsRetries"}', value: 1}]

  - name: pods under a shared job are up, then one is down, then all are gone
    interval: 1m
    input_series:
      - {series: 'up{job="kubernetes-pods",app_kubernetes_io_name="toolmend",pod="a"}', values: 1x40 stale}
      - {series: 'up{job="kubernetes-pods",app_kubernetes_io_name="toolmend",pod="b"}', values: 1x20 0x19 stale}
      - {series: 'up{job="kubernetes-pods",app_kubernetes_io_name="other",pod="c"}', values: 0x60}
      - {series: 'toolmend_database_up{job="kubernetes-pods",pod="a"}', values: 1x40 stale}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 15m, exp_samples: []}
      - expr: count by (alertname, pod) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{alertname="ToolmendDown",pod="b"}', value: 1}]
      - expr: count by (alertname, pod) (ALERTS{alertstate="firing"})
        eval_time: 55m
        exp_samples: [{labels: '{alertname="ToolmendDown"}', value: 1}]
