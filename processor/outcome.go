package processor

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// What became of a task. The values are metric labels.
const (
	outcomeSent    = "sent"
	outcomeSkipped = "skipped"
	outcomeParked  = "parked"
)

// isNews reports whether a task's outcome goes into the log and the document's history. The outcome of a job that finds nothing to
// send, or that goes on waiting, does not.
func isNews(t *task, d *rules.Decision) bool {
	if d.Verdict == rules.Wait {
		return t.isFromWorkTopic()
	}
	return d.Message != nil || d.Removes || t.Trigger.Repeats
}

func entryOf(t *task, d *rules.Decision, now time.Time) store.Entry {
	entry := store.Entry{Time: now, TransactionID: t.TransactionID, Trigger: cmp.Or(t.Trigger.Kind, model.TriggerContent),
		Outcome: outcomeSkipped, Reason: d.Detail}
	if t.Trigger.Kind == "" && t.Event != nil {
		entry.Trigger = t.Event.Kind
	}
	if d.Harm != rules.Harmless && t.Trigger.Cause != rules.Announced {
		entry.FoundBy = t.foundBy().String()
	}
	switch {
	case d.Message != nil:
		entry.Outcome, entry.Trigger, entry.Version = outcomeSent, d.Message.Trigger.Kind, d.Message.Version
	case d.Verdict == rules.Wait:
		entry.Outcome = outcomeParked
	}
	return entry
}

type metrics struct {
	outcomes *prometheus.CounterVec
	latency  prometheus.Histogram
}

func newMetrics(registry prometheus.Registerer) metrics {
	factory := promauto.With(registry)
	return metrics{
		outcomes: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "combiner_outcomes_total", Help: "Events and other triggers that were sent, skipped or parked, by reason.",
		}, []string{"trigger", "outcome", "reason"}),
		latency: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "combiner_event_latency_seconds", Help: "From an event's reaching Kafka to its message's acknowledgement.",
			Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 1800},
		}),
	}
}

// report counts and logs what became of a task.
func (p *Processor) report(t *task) {
	d, now := t.decision, p.Now()
	if p.Observe != nil && t.Event != nil {
		p.Observe(Event{Event: t.Event}, d)
	}
	t.span.Set("verdict", string(d.Verdict))
	t.span.Set("reason", d.Detail)
	news := isNews(t, d)
	if d.Verdict == rules.Wait && !news {
		if d.Reason == rules.ReasonFailure {
			p.Log.WithFields(logrus.Fields{"transaction_id": t.TransactionID, "uuid": string(t.UUID), "kind": t.Trigger.Name,
				"error": d.Detail}).Warn("A look at the document failed")
		}
		return
	}
	entry := entryOf(t, d, now)
	p.metrics.outcomes.WithLabelValues(string(entry.Trigger), entry.Outcome, cmp.Or(string(d.Reason), "none")).Inc()
	if !news {
		return
	}
	fields := logrus.Fields{"transaction_id": t.TransactionID, "uuid": string(t.UUID), "trigger": string(entry.Trigger)}
	if d.Reason != "" {
		fields["reason"] = d.Detail
	}
	switch entry.Outcome {
	case outcomeParked:
		p.Log.WithFields(fields).Warn("Parked the event, to be tried again")
	case outcomeSkipped:
		p.Log.WithFields(fields).Info("Sent nothing")
	default:
		fields["version"] = entry.Version
		if t.Trigger.Headers == rules.OfEvent && t.Event != nil {
			p.metrics.latency.Observe(now.Sub(t.Event.Written).Seconds())
		}
		p.Log.WithFields(fields).Info("Sent the combined message")
	}
}
