package server

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/store"
)

// statusTimeout is for Kafka and the database each, so that one of them being away does not hide the other's figures.
const statusTimeout = 3 * time.Second

// Status is the state of the whole service, over all replicas. Health alone is this replica's.
type Status struct {
	Health      Health    `json:"health"`
	PausedSince time.Time `json:"pausedSince,omitzero"`
	// IntakeMembers counts the replicas that are in intake's group.
	IntakeMembers int             `json:"intakeMembers"`
	Lags          []Lag           `json:"lags"`
	Pending       []store.Backlog `json:"pending"`
	DeadLetters   int64           `json:"deadLetters"`
	Reindex       store.Progress  `json:"reindex"`
	Outputs       []output.Status `json:"outputs"`
	// KafkaError and DatabaseError say why the figures from there are missing.
	KafkaError    string `json:"kafkaError,omitempty"`
	DatabaseError string `json:"databaseError,omitempty"`
}

// Lag is what a consumer group has yet to commit of a topic. Stage is intake, work or an output's name.
type Lag struct {
	Stage   string `json:"stage"`
	Group   string `json:"group"`
	Topic   string `json:"topic"`
	Records int64  `json:"records"`
}

// status reads each stage before the one that it feeds, so work that moves on meanwhile is counted in one of them.
func (s *Server) status(ctx context.Context) Status {
	status := Status{Health: s.health.report()}
	if err := s.kafkaStatus(ctx, &status); err != nil {
		status.KafkaError = err.Error()
	}
	if err := s.databaseStatus(ctx, &status); err != nil {
		status.DatabaseError = err.Error()
	}
	return status
}

func (s *Server) kafkaStatus(ctx context.Context, status *Status) (err error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	kafka := &s.Config.Kafka
	if status.IntakeMembers, err = s.Cluster.Members(ctx, kafka.Group); err != nil {
		return err
	}
	lags := []Lag{{"intake", kafka.Group, kafka.ContentTopic, 0}, {"intake", kafka.Group, kafka.MetadataTopic, 0}, {"work", kafka.WorkTopic(), kafka.WorkTopic(), 0}}
	for _, name := range s.Outputs.Readers() {
		lags = append(lags, Lag{name, kafka.Own(name), kafka.CombinedTopic, 0}, Lag{name, kafka.Own(name), kafka.ForcedTopic, 0})
	}
	for _, lag := range slices.Compact(lags) {
		records, failure := s.Cluster.Lag(ctx, lag.Group, lag.Topic)
		if err = errors.Join(err, failure); failure == nil {
			lag.Records = sum(records)
			status.Lags = append(status.Lags, lag)
		}
	}
	if err == nil {
		_, status.DeadLetters, err = s.Processor.DeadLetters(ctx, 0, 0)
	}
	return err
}

func (s *Server) databaseStatus(ctx context.Context, status *Status) (err error) {
	if !s.hasTables() {
		return errNoTables
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	if status.PausedSince, err = s.DB.PausedSince(ctx); err != nil {
		return err
	}
	if status.Pending, err = s.DB.Backlogs(ctx); err != nil {
		return err
	}
	if status.Reindex, err = s.DB.ReindexProgress(ctx); err != nil {
		return err
	}
	status.Outputs, err = s.Outputs.Statuses(ctx)
	return err
}

// statusCollector reads the shared figures at each scrape. Every replica reports the same, so queries take their max.
type statusCollector struct{ server *Server }

// Describe leaves the collector unchecked: registering it would otherwise have to wait for Kafka.
func (statusCollector) Describe(chan<- *prometheus.Desc) {}

func (c statusCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("combiner_"+name, help, nil, labels), prometheus.GaugeValue, value)
	}
	status := c.server.status(context.Background())
	for _, check := range status.Health.Checks {
		gauge("health_check_ok", "1 while a health check passes.", number(check.OK), prometheus.Labels{"check": check.ID})
	}
	for _, lag := range status.Lags {
		gauge("consumer_lag", "Records that a group has yet to commit.", float64(lag.Records), prometheus.Labels{"stage": lag.Stage, "group": lag.Group, "topic": lag.Topic})
	}
	if status.KafkaError == "" {
		gauge("dead_letters", "Records in the dead-letter topic.", float64(status.DeadLetters), nil)
	}
	if status.DatabaseError != "" {
		return
	}
	gauge("intake_paused", "1 while intake is paused.", number(!status.PausedSince.IsZero()), nil)
	for _, kind := range store.Kinds {
		count, age, labels := 0, time.Duration(0), prometheus.Labels{"kind": string(kind)}
		if i := slices.IndexFunc(status.Pending, func(b store.Backlog) bool { return b.Kind == kind }); i >= 0 {
			count, age = status.Pending[i].Count, time.Since(status.Pending[i].Oldest)
		}
		gauge("pending", "Work that is put off.", float64(count), labels)
		gauge("pending_oldest_seconds", "Age of the oldest work that is put off.", age.Seconds(), labels)
	}
	for _, output := range status.Outputs {
		labels := prometheus.Labels{"output": output.Output}
		gauge("output_backlog", "Work that an output has committed, and its readers cannot see yet.", float64(output.Backlog), labels)
		gauge("output_problems", "Documents that an output cannot handle.", float64(output.Problems), labels)
	}
}

func number(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
