package ops

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"post-publication-combiner/app/health"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/outputs/output"
)

// Status is the state of the whole service, over all replicas. Only Health describes this replica alone.
type Status struct {
	Health      health.Report `json:"health"`
	PausedSince time.Time     `json:"pausedSince,omitzero"`
	// IntakeMembers counts the replicas that are in intake's group.
	IntakeMembers int             `json:"intakeMembers"`
	Lags          []Lag           `json:"lags"`
	Pending       []queue.Backlog `json:"pending"`
	DeadLetters   int64           `json:"deadLetters"`
	Reindex       store.Progress  `json:"reindex"`
	Audit         Audit           `json:"audit"`
	Outputs       []output.Status `json:"outputs"`
	// KafkaError and DatabaseError say why the figures from Kafka or the database are missing.
	KafkaError    string `json:"kafkaError,omitempty"`
	DatabaseError string `json:"databaseError,omitempty"`
}

// The stages that are not an output.
const (
	StageIntake = "intake"
	StageWork   = "work"
)

// Lag is what a consumer group has yet to commit of a topic. Stage is intake, work or an output's name. All outputs have the same group.
type Lag struct {
	Stage   string `json:"stage"`
	Group   string `json:"group"`
	Topic   string `json:"topic"`
	Records int64  `json:"records"`

	// committed is the sum of the group's offsets.
	committed int64
}

// IsHealthy reports whether every health check passes, and no figure is missing.
func (s Status) IsHealthy() bool { return s.Health.OK && s.KafkaError == "" && s.DatabaseError == "" }

// Lag sums a stage's topics.
func (s Status) Lag(stage string) (records int64) {
	for _, lag := range s.Lags {
		if lag.Stage == stage {
			records += lag.Records
		}
	}
	return records
}

// Receivers returns the entries of Outputs that are webhook receivers.
func (s Status) Receivers() []output.Status {
	return slices.DeleteFunc(slices.Clone(s.Outputs), func(status output.Status) bool { return !status.Receiver })
}

// Status returns the service's state. It reads the stages in the order in which work flows, so work that moves
// on meanwhile is still counted.
func (o *Ops) Status(ctx context.Context) Status {
	status := Status{Health: o.Health.Report()}
	if err := o.kafkaStatus(ctx, &status); err != nil {
		status.KafkaError = err.Error()
	}
	if err := o.databaseStatus(ctx, &status); err != nil {
		status.DatabaseError = err.Error()
	}
	return status
}

// recentStatus caches a Status, so that not every scrape of the metrics queries the database.
type recentStatus struct {
	sync.Mutex
	Status
	until time.Time
}

// RecentStatus returns a cached Status. The cache lasts twenty times as long as the queries took, but from 1 to 30 seconds.
func (o *Ops) RecentStatus(ctx context.Context) Status {
	o.recent.Lock()
	defer o.recent.Unlock()
	if started := time.Now(); started.After(o.recent.until) {
		o.recent.Status = o.Status(ctx)
		life := time.Second
		if o.recent.KafkaError == "" && o.recent.DatabaseError == "" {
			life = min(max(life, 20*time.Since(started)), 30*time.Second)
		}
		o.recent.until = time.Now().Add(life)
	}
	status := o.recent.Status
	status.Health = o.Health.Report()
	return status
}

// coreStages lists the groups and topics that an event passes before it is combined. Their Records are not filled in.
func (o *Ops) coreStages() []Lag {
	kafka := o.Kafka
	return []Lag{
		{Stage: StageIntake, Group: kafka.Group, Topic: kafka.ContentTopic},
		{Stage: StageIntake, Group: kafka.Group, Topic: kafka.MetadataTopic},
		{Stage: StageWork, Group: kafka.WorkTopic(), Topic: kafka.WorkTopic()},
	}
}

// stages is coreStages followed by the outputs' stages.
func (o *Ops) stages() []Lag {
	kafka, lags := o.Kafka, o.coreStages()
	group := output.GroupOf(kafka)
	for _, name := range o.Outputs.Readers() {
		lags = append(lags,
			Lag{Stage: name, Group: group, Topic: kafka.CombinedTopic},
			Lag{Stage: name, Group: group, Topic: kafka.ForcedTopic})
	}
	return lags
}

func (o *Ops) kafkaStatus(ctx context.Context, status *Status) (err error) {
	ctx, cancel := context.WithTimeout(ctx, PartTimeout)
	defer cancel()
	status.IntakeMembers, err = o.Cluster.Members(ctx, o.Kafka.Group)
	if err != nil {
		return err
	}
	for _, lag := range o.stages() {
		spans, failure := o.Cluster.Uncommitted(ctx, lag.Group, lag.Topic)
		if failure != nil {
			err = errors.Join(err, failure)
			continue
		}
		for _, span := range spans {
			lag.Records += span.End - span.First
			lag.committed += span.First
		}
		status.Lags = append(status.Lags, lag)
	}
	if err == nil {
		_, status.DeadLetters, err = o.Intake.DeadLetters(ctx, 0, 0)
	}
	return err
}

func (o *Ops) databaseStatus(ctx context.Context, status *Status) (err error) {
	if err := o.HasTables(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, PartTimeout)
	defer cancel()
	status.PausedSince, err = o.Store.PausedSince(ctx)
	if err != nil {
		return err
	}
	status.Pending, err = o.Store.Backlogs(ctx, store.Pending...)
	if err != nil {
		return err
	}
	status.Reindex, err = o.Store.ReindexProgress(ctx)
	if err != nil {
		return err
	}
	status.Audit, err = o.auditFigures(ctx)
	if err != nil {
		return err
	}
	status.Outputs, err = o.Outputs.Statuses(ctx)
	return err
}
