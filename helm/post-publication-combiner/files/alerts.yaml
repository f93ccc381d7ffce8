# Every replica reports the same lag, pending work and output figures, so the rules take their max and never their sum.
groups:
  - name: post-publication-combiner
    rules:
      - alert: CombinerDown
        expr: max by (namespace, job) (up{job="post-publication-combiner"}) == 0 or absent(up{job="post-publication-combiner"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica of the combiner answers.
          runbook_url: docs/runbook.md#combinerdown

      - alert: CombinerRestarting
        expr: max by (namespace, job) (changes(process_start_time_seconds{job="post-publication-combiner"}[30m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: A replica has restarted {{ $value }} times in 30 minutes.
          runbook_url: docs/runbook.md#combinerrestarting

      # One failing replica is enough, since it holds up the partitions that it owns.
      - alert: CombinerCheckFailing
        expr: min by (namespace, job, check) (combiner_health_check_ok{job="post-publication-combiner", check!~"lag|brake"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.check }} health check is failing.
          runbook_url: docs/runbook.md#{{ $labels.check }}

      # This catches a few events that go nowhere, which never reach the lag tolerance.
      - alert: CombinerStalled
        expr: |
          max by (namespace, job) (combiner_consumer_lag{job="post-publication-combiner", stage=~"intake|work"}) > 0
          unless sum by (namespace, job) (increase(combiner_outcomes_total{job="post-publication-combiner", trigger=~"content|annotations"}[5m])) > 0
          unless max by (namespace, job) (combiner_intake_paused{job="post-publication-combiner"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Events are waiting, and none is being combined.
          runbook_url: docs/runbook.md#combinerstalled

      - alert: CombinerFallingBehind
        expr: |
          max by (namespace, job) (combiner_health_check_ok{job="post-publication-combiner", check="lag"}) == 0
          unless max by (namespace, job) (combiner_intake_paused{job="post-publication-combiner"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More events wait than KAFKA_LAG_TOLERANCE allows.
          runbook_url: docs/runbook.md#combinerfallingbehind

      - alert: CombinerSlow
        expr: histogram_quantile(0.95, sum by (namespace, job, le) (rate(combiner_event_latency_seconds_bucket{job="post-publication-combiner"}[5m]))) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of events take more than 10 s to become a message.
          runbook_url: docs/runbook.md#combinerslow

      - alert: CombinerUpstreamErrors
        expr: |
          sum by (namespace, job, service) (rate(combiner_upstream_errors_total{job="post-publication-combiner"}[5m]))
          / sum by (namespace, job, service) (rate(combiner_upstream_request_seconds_count{job="post-publication-combiner"}[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to {{ $labels.service }} fail."
          runbook_url: docs/runbook.md#combinerupstreamerrors

      # Rechecks and a reindex are meant to be old, so they are left out.
      - alert: CombinerWorkStuck
        expr: max by (namespace, job, kind) (combiner_pending_oldest_seconds{job="post-publication-combiner", kind=~"parked|review|fanout|refresh|resend"}) > 900
        labels: {severity: warning}
        annotations:
          summary: Work of the kind {{ $labels.kind }} has waited for over 15 minutes.
          runbook_url: docs/runbook.md#combinerworkstuck

      - alert: CombinerTakedownStuck
        expr: max by (namespace, job) (combiner_pending_oldest_seconds{job="post-publication-combiner", kind=~"takedown|amend|removal|retract"}) > 120
        labels: {severity: critical}
        annotations:
          summary: A takedown has not been sent after two minutes.
          runbook_url: docs/runbook.md#combinertakedownstuck

      - alert: CombinerRemovalsHeld
        expr: max by (namespace, job) (combiner_audit_held{job="post-publication-combiner"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The brake holds harmful changes of {{ $value }} documents.
          runbook_url: docs/runbook.md#combinerremovalsheld

      - alert: CombinerAuditBehind
        expr: max by (namespace, job) (combiner_audit_oldest_check_seconds{job="post-publication-combiner"}) > 30 * 86400
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: A document has not been checked against upstream for 30 days.
          runbook_url: docs/runbook.md#combinerauditbehind

      - alert: CombinerDeadLetters
        expr: sum by (namespace, job) (increase(combiner_dead_letters_total{job="post-publication-combiner"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A record could not be read in the last hour.
          runbook_url: docs/runbook.md#combinerdeadletters

      - alert: CombinerIntakePaused
        expr: max by (namespace, job) (combiner_intake_paused{job="post-publication-combiner"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Intake has been paused for 30 minutes.
          runbook_url: docs/runbook.md#combinerintakepaused

      # resets counts the times that a figure fell, so a small queue that never moves is caught like a large one.
      - alert: CombinerOutputStuck
        expr: |
          max by (namespace, job, output) (
            combiner_output_backlog{job="post-publication-combiner"} > 0
              and resets(combiner_output_backlog{job="post-publication-combiner"}[5m]) == 0
            or label_replace(
              combiner_consumer_lag{job="post-publication-combiner", stage!~"intake|work"} > 0
                and resets(combiner_consumer_lag{job="post-publication-combiner"}[5m]) == 0,
              "output", "$1", "stage", "(.*)"))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: What {{ $labels.output }} has yet to do has not shrunk for 15 minutes.
          runbook_url: docs/runbook.md#combineroutputstuck

      - alert: CombinerOutputProblems
        expr: max by (namespace, job, output) (combiner_output_problems{job="post-publication-combiner"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.output }} cannot handle {{ $value }} of its documents or purges."
          runbook_url: docs/runbook.md#combineroutputproblems
