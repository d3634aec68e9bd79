# Give each filter's workers a scrape job of their own. Every worker reports the same lag and
# pending entries, so those take max; counters take sum.
groups:
  - name: streamfilter
    rules:
      # With several filters, repeat this rule with each one's job in the selector.
      - alert: StreamfilterNoWorker
        expr: absent(streamfilter_ready)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No worker is being scraped. Check that one runs, with --metrics-port."

      - alert: StreamfilterNotScoring
        expr: max by (job) (streamfilter_ready) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No worker has both Redis and the model. Run streamfilter status."

      - alert: StreamfilterWorkerNotReady
        expr: streamfilter_ready == 0 and on (job) max by (job) (streamfilter_ready) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not scoring, though others are. Read its log."

      - alert: StreamfilterBacklog
        expr: max by (job, stream) (streamfilter_lag) > 10000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} stays behind. Add workers, or partitions if Redis is the limit."

      - alert: StreamfilterMessagesLate
        expr: |
          histogram_quantile(0.9,
            sum by (job, le) (rate(streamfilter_message_age_seconds_bucket[5m]))) > 30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Messages wait over 30 s for a verdict. Add workers, or check their clocks."

      # Age counts from when an entry was added, so in a backlog every pending entry is old.
      - alert: StreamfilterEntryStuck
        expr: |
          max by (job, stream) (streamfilter_oldest_pending_seconds) > 300
          unless max by (job, stream) (streamfilter_lag) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} has an old entry that was read but not answered. Run streamfilter status."

      - alert: StreamfilterDeadLetters
        expr: sum by (job) (increase(streamfilter_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Entries were set aside. Run streamfilter dead list."

      - alert: StreamfilterOutages
        expr: sum by (job, instance) (increase(streamfilter_outages_total[30m])) > 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps losing Redis. Read its log."

      - alert: StreamfilterMostlyUnsure
        expr: |
          sum by (job) (rate(streamfilter_verdicts_total{label="unsure"}[30m]))
          / sum by (job) (rate(streamfilter_verdicts_total[30m])) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Most verdicts are unsure. Label some recent messages."
