# promtool test rules monitoring/alerts_test.yaml
rule_files: [../../helm/post-publication-combiner/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: one replica that answers is enough
    interval: 1m
    input_series:
      - {series: 'up{job="post-publication-combiner", instance="a"}', values: 1 0x30}
      - {series: 'up{job="post-publication-combiner", instance="b"}', values: 1x10 0x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: CombinerDown}
      - eval_time: 15m
        alertname: CombinerDown
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: critical}
            exp_annotations: {summary: "No replica of the combiner answers.", runbook_url: "docs/runbook.md#combinerdown"}

  - name: one restart is no loop
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="post-publication-combiner", instance="a"}', values: 1x5 2x5 3x5 4x5}
    alert_rule_test:
      - {eval_time: 8m, alertname: CombinerRestarting}
      - eval_time: 20m
        alertname: CombinerRestarting
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: warning}
            exp_annotations: {summary: "A replica has restarted 3 times in 30 minutes.", runbook_url: "docs/runbook.md#combinerrestarting"}

  - name: a check that fails on one replica pages, and lag does not
    interval: 1m
    input_series:
      - {series: 'combiner_health_check_ok{job="post-publication-combiner", instance="a", check="database"}', values: 1x30}
      - {series: 'combiner_health_check_ok{job="post-publication-combiner", instance="b", check="database"}', values: 1 0 0 1 0x26}
      - {series: 'combiner_health_check_ok{job="post-publication-combiner", instance="a", check="lag"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 6m, alertname: CombinerCheckFailing}
      - eval_time: 10m
        alertname: CombinerCheckFailing
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: critical, check: database}
            exp_annotations: {summary: "The database health check is failing.", runbook_url: "docs/runbook.md#database"}
      - {eval_time: 10m, alertname: CombinerFallingBehind}
      - eval_time: 16m
        alertname: CombinerFallingBehind
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: warning}
            exp_annotations: {summary: "More events wait than KAFKA_LAG_TOLERANCE allows.", runbook_url: "docs/runbook.md#combinerfallingbehind"}

  - name: a few events that go nowhere page, whatever a reindex sends meanwhile
    interval: 1m
    input_series:
      - {series: 'combiner_consumer_lag{job="post-publication-combiner", stage="work"}', values: 3x40}
      - {series: 'combiner_outcomes_total{job="post-publication-combiner", trigger="content"}', values: 0+5x15 75x25}
      - {series: 'combiner_outcomes_total{job="post-publication-combiner", trigger="reindex"}', values: 0+5x40}
    alert_rule_test:
      - {eval_time: 15m, alertname: CombinerStalled}
      - eval_time: 30m
        alertname: CombinerStalled
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: critical}
            exp_annotations: {summary: "Events are waiting, and none is being combined.", runbook_url: "docs/runbook.md#combinerstalled"}
      - {eval_time: 30m, alertname: CombinerOutputStuck}

  - name: a quiet night is no stall
    interval: 1m
    input_series:
      - {series: 'combiner_consumer_lag{job="post-publication-combiner", stage="intake"}', values: 0x20 1 0x20}
    alert_rule_test:
      - {eval_time: 21m, alertname: CombinerStalled}
      - {eval_time: 30m, alertname: CombinerStalled}

  - name: a pause is reported as a pause
    interval: 1m
    input_series:
      - {series: 'combiner_intake_paused{job="post-publication-combiner"}', values: 1x40}
      - {series: 'combiner_consumer_lag{job="post-publication-combiner", stage="intake"}', values: 0+500x40}
      - {series: 'combiner_health_check_ok{job="post-publication-combiner", check="lag"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: CombinerStalled}
      - {eval_time: 20m, alertname: CombinerFallingBehind}
      - {eval_time: 20m, alertname: CombinerIntakePaused}
      - eval_time: 31m
        alertname: CombinerIntakePaused
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: warning}
            exp_annotations: {summary: "Intake has been paused for 30 minutes.", runbook_url: "docs/runbook.md#combinerintakepaused"}

  - name: events become slow
    interval: 1m
    input_series:
      - {series: 'combiner_event_latency_seconds_bucket{job="post-publication-combiner", le="10"}', values: 0+99x20 2060+80x30}
      - {series: 'combiner_event_latency_seconds_bucket{job="post-publication-combiner", le="30"}', values: 0+100x51}
      - {series: 'combiner_event_latency_seconds_bucket{job="post-publication-combiner", le="+Inf"}', values: 0+100x51}
    alert_rule_test:
      - {eval_time: 20m, alertname: CombinerSlow}
      - eval_time: 45m
        alertname: CombinerSlow
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: warning}
            exp_annotations: {summary: "Over 5% of events take more than 10 s to become a message.", runbook_url: "docs/runbook.md#combinerslow"}

  - name: only the upstream service that fails often is named
    interval: 1m
    input_series:
      - {series: 'combiner_upstream_errors_total{job="post-publication-combiner", service="document-store"}', values: 0+25x30}
      - {series: 'combiner_upstream_request_seconds_count{job="post-publication-combiner", service="document-store"}', values: 0+100x30}
      - {series: 'combiner_upstream_errors_total{job="post-publication-combiner", service="collections"}', values: 0+1x30}
      - {series: 'combiner_upstream_request_seconds_count{job="post-publication-combiner", service="collections"}', values: 0+100x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: CombinerUpstreamErrors
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: warning, service: document-store}
            exp_annotations: {summary: "25% of requests to document-store fail.", runbook_url: "docs/runbook.md#combinerupstreamerrors"}

  - name: old rechecks and reindexing are normal, and an old takedown is urgent
    interval: 1m
    input_series:
      - {series: 'combiner_pending_oldest_seconds{job="post-publication-combiner", kind="parked"}', values: 0+60x30}
      - {series: 'combiner_pending_oldest_seconds{job="post-publication-combiner", kind="recheck"}', values: 0+60x30}
      - {series: 'combiner_pending_oldest_seconds{job="post-publication-combiner", kind="reindex"}', values: 0+60x30}
      - {series: 'combiner_pending_oldest_seconds{job="post-publication-combiner", kind="takedown"}', values: 0+60x30}
    alert_rule_test:
      - {eval_time: 1m, alertname: CombinerTakedownStuck}
      - eval_time: 3m
        alertname: CombinerTakedownStuck
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: critical}
            exp_annotations: {summary: "A takedown has not been sent after two minutes.", runbook_url: "docs/runbook.md#combinertakedownstuck"}
      - {eval_time: 10m, alertname: CombinerWorkStuck}
      - eval_time: 16m
        alertname: CombinerWorkStuck
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: warning, kind: parked}
            exp_annotations: {summary: "Work of the kind parked has waited for over 15 minutes.", runbook_url: "docs/runbook.md#combinerworkstuck"}

  - name: a dead letter is reported for an hour
    interval: 1m
    input_series:
      - {series: 'combiner_dead_letters_total{job="post-publication-combiner", instance="a"}', values: 0x5 1x80}
    alert_rule_test:
      - {eval_time: 5m, alertname: CombinerDeadLetters}
      - eval_time: 7m
        alertname: CombinerDeadLetters
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: warning}
            exp_annotations: {summary: "A record could not be read in the last hour.", runbook_url: "docs/runbook.md#combinerdeadletters"}
      - {eval_time: 70m, alertname: CombinerDeadLetters}

  - name: an output that is busy is not stuck
    interval: 1m
    input_series:
      - {series: 'combiner_output_backlog{job="post-publication-combiner", output="recipes"}', values: 1x20}
      - {series: 'combiner_output_backlog{job="post-publication-combiner", output="fronts"}', values: 900-10x20}
      - {series: 'combiner_consumer_lag{job="post-publication-combiner", stage="search"}', values: 5+5x20}
      - {series: 'combiner_consumer_lag{job="post-publication-combiner", stage="pages"}', values: 9000-100x20}
      - {series: 'combiner_output_problems{job="post-publication-combiner", instance="a", output="pages"}', values: 2x20}
      - {series: 'combiner_output_problems{job="post-publication-combiner", instance="b", output="pages"}', values: 2x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: CombinerOutputStuck}
      - eval_time: 18m
        alertname: CombinerOutputStuck
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: warning, output: recipes}
            exp_annotations: {summary: "What recipes has yet to do has not shrunk for 15 minutes.", runbook_url: "docs/runbook.md#combineroutputstuck"}
          - exp_labels: {job: post-publication-combiner, severity: warning, output: search}
            exp_annotations: {summary: "What search has yet to do has not shrunk for 15 minutes.", runbook_url: "docs/runbook.md#combineroutputstuck"}
      - eval_time: 18m
        alertname: CombinerOutputProblems
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: warning, output: pages}
            exp_annotations: {summary: "pages cannot handle 2 of its documents or purges.", runbook_url: "docs/runbook.md#combineroutputproblems"}

  - name: removals that pass through the brake raise nothing, and those that stay do
    interval: 1m
    input_series:
      - {series: 'combiner_audit_held{job="post-publication-combiner"}', values: 3 0 0 40x10}
    alert_rule_test:
      - {eval_time: 6m, alertname: CombinerRemovalsHeld}
      - eval_time: 9m
        alertname: CombinerRemovalsHeld
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: critical}
            exp_annotations: {summary: "The brake holds harmful changes of 40 documents.", runbook_url: "docs/runbook.md#combinerremovalsheld"}

  - name: the audit has a day to reach an old document
    interval: 5m
    input_series:
      - {series: 'combiner_audit_oldest_check_seconds{job="post-publication-combiner"}', values: 2600000+300x320}
    alert_rule_test:
      - {eval_time: 23h, alertname: CombinerAuditBehind}
      - eval_time: 25h
        alertname: CombinerAuditBehind
        exp_alerts:
          - exp_labels: {job: post-publication-combiner, severity: warning}
            exp_annotations: {summary: "A document has not been checked against upstream for 30 days.", runbook_url: "docs/runbook.md#combinerauditbehind"}
