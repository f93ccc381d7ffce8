package processor

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/store"
)

// Reason is why a document's content was not sent. The values are metric labels.
type Reason string

// The reasons.
const (
	ReasonOrigin    Reason = "origin"
	ReasonType      Reason = "type"
	ReasonPolicy    Reason = "policy"
	ReasonSchema    Reason = "schema"
	ReasonTakedown  Reason = "takedown"
	ReasonDeleted   Reason = "deleted"
	ReasonNothing   Reason = "nothing"
	ReasonUnchanged Reason = "unchanged"
	reasonLag       Reason = "lag"
	reasonFailure   Reason = "failure"
	reasonStop      Reason = "stop"
)

const (
	outcomeSent    = "sent"
	outcomeSkipped = "skipped"
	outcomeParked  = "parked"
)

// Outcome is what became of a task.
type Outcome struct {
	// Version is that of the message, or 0 where none was sent.
	Version int64
	// Reason is empty where the content was sent. Detail says the same to a person.
	Reason Reason
	Detail string

	parked bool
	// guessed is set where the state that was found may be behind.
	guessed bool
}

func (o Outcome) name() string {
	switch {
	case o.parked:
		return outcomeParked
	case o.Version != 0:
		return outcomeSent
	}
	return outcomeSkipped
}

func (o Outcome) entry(t *task) store.Entry {
	return store.Entry{Time: time.Now(), TransactionID: t.caller.TransactionID, Trigger: t.trigger.Kind, Outcome: o.name(), Reason: o.Detail, Version: o.Version}
}

type metrics struct {
	outcomes    *prometheus.CounterVec
	latency     prometheus.Histogram
	deadLetters prometheus.Counter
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
		deadLetters: factory.NewCounter(prometheus.CounterOpts{Name: "combiner_dead_letters_total", Help: "Records that this replica could not read."}),
	}
}

// report counts and logs an outcome. Pending work that finds nothing to send is only counted.
func (p *Processor) report(t *task, o Outcome) {
	p.metrics.outcomes.WithLabelValues(string(t.trigger.Kind), o.name(), cmp.Or(string(o.Reason), "none")).Inc()
	fields := logrus.Fields{"transaction_id": t.caller.TransactionID, "uuid": string(t.id), "trigger": string(t.trigger.Kind)}
	if o.Reason != "" {
		fields["reason"] = o.Detail
	}
	switch {
	case o.parked:
		p.log.WithFields(fields).Warn("Parked the event, to be tried again")
	case o.Version != 0:
		fields["version"] = o.Version
		if t.event != nil {
			p.metrics.latency.Observe(time.Since(t.event.Written).Seconds())
		}
		p.log.WithFields(fields).Info("Sent the combined message")
	case !t.onlyIfChanged():
		p.log.WithFields(fields).Info("Sent nothing")
	}
}
