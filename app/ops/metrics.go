package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
)

// Collector reports the figures that all replicas share. Every replica reports the same, so queries take their max.
type Collector struct{ Ops *Ops }

// Describe sends nothing, which makes the collector unchecked. Otherwise registering it would have to wait for Kafka.
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c Collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("combiner_"+name, help, nil, labels), prometheus.GaugeValue, value)
	}
	status := c.Ops.RecentStatus(context.Background())
	for _, check := range status.Health.Checks {
		gauge("health_check_ok", "1 while a health check passes.", number(check.OK), prometheus.Labels{"check": check.ID})
	}
	for _, lag := range status.Lags {
		gauge("consumer_lag", "Records that a group has yet to commit.", float64(lag.Records),
			prometheus.Labels{"stage": lag.Stage, "group": lag.Group, "topic": lag.Topic})
	}
	if status.KafkaError == "" {
		gauge("dead_letters", "Records in the dead-letter topic.", float64(status.DeadLetters), nil)
	}
	if status.DatabaseError != "" {
		return
	}
	gauge("intake_paused", "1 while intake is paused.", number(!status.PausedSince.IsZero()), nil)
	for _, kind := range store.Pending {
		var backlog queue.Backlog
		if i := slices.IndexFunc(status.Pending, func(b queue.Backlog) bool { return b.Kind == kind }); i >= 0 {
			backlog = status.Pending[i]
		}
		labels := prometheus.Labels{"kind": string(kind)}
		gauge("pending", "Work that is put off.", float64(backlog.Count), labels)
		gauge("pending_oldest_seconds", "Age of the oldest work that is put off.", secondsSince(backlog.Oldest), labels)
	}
	gauge("audit_running", "1 while a full pass of the audit runs.", number(status.Audit.Running), nil)
	gauge("audit_checked", "Documents that the last full pass and the background audit have checked.", float64(status.Audit.Checked), nil)
	gauge("audit_repaired", "Those of them that differed from upstream.", float64(status.Audit.Repaired), nil)
	gauge("audit_held", "Harmful changes that wait for the brake or for an operator.", float64(status.Audit.Held), nil)
	gauge("audit_oldest_check_seconds", "How long ago the least recently checked document was checked.",
		secondsSince(status.Audit.OldestCheck), nil)
	for _, output := range status.Outputs {
		labels := prometheus.Labels{"output": output.Output}
		gauge("output_backlog", "Work that an output has committed, and its readers cannot see yet.", float64(output.Backlog), labels)
		gauge("output_problems", "Documents that an output cannot handle.", float64(output.Problems), labels)
		gauge("output_lag_seconds", "How long the oldest change has been queued for an output or a receiver.", output.LagSeconds, labels)
		if output.LastError != "" {
			withError := prometheus.Labels{"output": output.Output, "error": fmt.Sprintf("%.200s", output.LastError)}
			gauge("output_last_error", "1 while a change waits after a failure, which the label error names.", 1, withError)
		}
	}
}

func number(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}

func secondsSince(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return time.Since(t).Seconds()
}
