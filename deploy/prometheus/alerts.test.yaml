# Each case checks all that is firing, so an alert that fires out of turn fails too.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: "A healthy filter, with a burst that drains and one reconnection"
    interval: 1m
    input_series:
      - series: 'streamfilter_ready{job="sms", instance="a"}'
        values: 1x60
      - series: 'streamfilter_lag{job="sms", instance="a", stream="s"}'
        values: 0 50000x5 0x53
      - series: 'streamfilter_oldest_pending_seconds{job="sms", instance="a", stream="s"}'
        values: 0x60
      - series: 'streamfilter_dead_letters_total{job="sms", instance="a"}'
        values: 7x60
      - series: 'streamfilter_outages_total{job="sms", instance="a"}'
        values: 0x10 1x49
      - series: 'streamfilter_message_age_seconds_bucket{job="sms", instance="a", le="30"}'
        values: 0+99x60
      - series: 'streamfilter_message_age_seconds_bucket{job="sms", instance="a", le="120"}'
        values: 0+100x60
      - series: 'streamfilter_message_age_seconds_bucket{job="sms", instance="a", le="+Inf"}'
        values: 0+100x60
      - series: 'streamfilter_verdicts_total{job="sms", instance="a", label="unsure"}'
        values: 0+5x60
      - series: 'streamfilter_verdicts_total{job="sms", instance="a", label="ham"}'
        values: 0+95x60
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples: []

  - name: "The last worker goes"
    interval: 1m
    input_series:
      - series: 'streamfilter_ready{job="sms", instance="a"}'
        values: 1x5 stale
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 7m
        exp_samples: []
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples:
          - labels: '{alertname="StreamfilterNoWorker", severity="critical"}'
            value: 1

  - name: "Redis goes: one alert, not one for each worker"
    interval: 1m
    input_series:
      - series: 'streamfilter_ready{job="sms", instance="a"}'
        values: 0x60
      - series: 'streamfilter_ready{job="sms", instance="b"}'
        values: 0x60
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="StreamfilterNotScoring", severity="critical", job="sms"}'
            value: 1

  - name: "One worker of two is cut off"
    interval: 1m
    input_series:
      - series: 'streamfilter_ready{job="sms", instance="a"}'
        values: 1x60
      - series: 'streamfilter_ready{job="sms", instance="b"}'
        values: 0x60
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - labels: '{alertname="StreamfilterWorkerNotReady", severity="warning", job="sms", instance="b"}'
            value: 1

  - name: "Two workers' views of one lag are not added"
    interval: 1m
    input_series:
      - series: 'streamfilter_ready{job="sms", instance="a"}'
        values: 1x60
      - series: 'streamfilter_lag{job="sms", instance="a", stream="s"}'
        values: 6000x60
      - series: 'streamfilter_lag{job="sms", instance="b", stream="s"}'
        values: 6000x60
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: "A lasting backlog is not a stuck entry"
    interval: 1m
    input_series:
      - series: 'streamfilter_ready{job="sms", instance="a"}'
        values: 1x60
      - series: 'streamfilter_lag{job="sms", instance="a", stream="s"}'
        values: 20000x60
      - series: 'streamfilter_oldest_pending_seconds{job="sms", instance="a", stream="s"}'
        values: 900x60
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - labels: '{alertname="StreamfilterBacklog", severity="warning", job="sms", stream="s"}'
            value: 1

  - name: "A stuck entry"
    interval: 1m
    input_series:
      - series: 'streamfilter_ready{job="sms", instance="a"}'
        values: 1x60
      - series: 'streamfilter_lag{job="sms", instance="a", stream="s"}'
        values: 0x60
      - series: 'streamfilter_oldest_pending_seconds{job="sms", instance="a", stream="s"}'
        values: 0+60x60
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - labels: '{alertname="StreamfilterEntryStuck", severity="warning", job="sms", stream="s"}'
            value: 1

  - name: "Late verdicts"
    interval: 1m
    input_series:
      - series: 'streamfilter_ready{job="sms", instance="a"}'
        values: 1x60
      - series: 'streamfilter_message_age_seconds_bucket{job="sms", instance="a", le="30"}'
        values: 0+50x60
      - series: 'streamfilter_message_age_seconds_bucket{job="sms", instance="a", le="120"}'
        values: 0+100x60
      - series: 'streamfilter_message_age_seconds_bucket{job="sms", instance="a", le="+Inf"}'
        values: 0+100x60
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="StreamfilterMessagesLate", severity="warning", job="sms"}'
            value: 1

  - name: "One dead letter alerts, and the alert ends"
    interval: 1m
    input_series:
      - series: 'streamfilter_ready{job="sms", instance="a"}'
        values: 1x60
      - series: 'streamfilter_dead_letters_total{job="sms", instance="a"}'
        values: 0x5 1x54
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 7m
        exp_samples:
          - labels: '{alertname="StreamfilterDeadLetters", severity="warning", job="sms"}'
            value: 1
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: "A flapping connection"
    interval: 1m
    input_series:
      - series: 'streamfilter_ready{job="sms", instance="a"}'
        values: 1x60
      - series: 'streamfilter_outages_total{job="sms", instance="a"}'
        values: 0+1x60
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="StreamfilterOutages", severity="warning", job="sms", instance="a"}'
            value: 1

  - name: "A model that no longer fits"
    interval: 1m
    input_series:
      - series: 'streamfilter_ready{job="sms", instance="a"}'
        values: 1x60
      - series: 'streamfilter_verdicts_total{job="sms", instance="a", label="unsure"}'
        values: 0+60x60
      - series: 'streamfilter_verdicts_total{job="sms", instance="a", label="ham"}'
        values: 0+40x60
    promql_expr_test:
      - expr: count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - labels: '{alertname="StreamfilterMostlyUnsure", severity="warning", job="sms"}'
            value: 1
