package ops

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"post-publication-combiner/app/health"
	"post-publication-combiner/internal/store"
)

const (
	// stallAfter is how long work may wait while nothing of its stage moves.
	stallAfter = time.Minute
	// stallStep is the shortest pause between two samples of the backlogs.
	stallStep = 4 * time.Second
)

// Checks returns the health checks that look at the whole service, and not only at this replica.
func (o *Ops) Checks() []health.Check {
	return []health.Check{{
		ID: "lag", Name: "Consumer lag", BusinessImpact: "Published content reaches search, apps and pages late.",
		TechnicalSummary: "The events that wait in intake and in the work topic must be within KAFKA_LAG_TOLERANCE for each partition.",
		Run:              o.checkLag,
	}, {
		ID: "progress", Name: "Progress",
		BusinessImpact: "Published content does not reach search, apps or pages until this is mended. No event is lost.",
		TechnicalSummary: "Wherever work waits, some of it must have moved within the last minute, and the outputs must not be " +
			"catching up with a database that went back.",
		Run: (&stallDetector{ops: o}).check,
	}, {
		ID: "brake", Name: "The brake",
		BusinessImpact: "Documents that upstream or the policy would now remove, let out or degrade stay as they are until an " +
			"operator decides.",
		TechnicalSummary: "No harmful change may be waiting for an operator. audit --held lists them; --confirm or --dismiss decides.",
		Run:              o.checkBrake, Advisory: true,
	}}
}

// checkLag fails if more events wait for one partition than KAFKA_LAG_TOLERANCE allows. Intake moves a backlog to the work topic at once,
// so that topic's records count as if they were still in intake's partitions.
func (o *Ops) checkLag(ctx context.Context) error {
	total, worst := map[string]int64{}, map[string]int64{}
	intakePartitions := int64(0)
	for _, stage := range o.coreStages() {
		spans, err := o.Cluster.Uncommitted(ctx, stage.Group, stage.Topic)
		if err != nil {
			return err
		}
		for _, span := range spans {
			total[stage.Stage] += span.End - span.First
			worst[stage.Stage] = max(worst[stage.Stage], span.End-span.First)
		}
		if stage.Stage == StageIntake {
			intakePartitions += int64(len(spans))
		}
	}
	lag := worst[StageIntake] + max(worst[StageWork], total[StageWork]/max(intakePartitions, 1))
	if lag > int64(o.Kafka.LagTolerance) {
		return fmt.Errorf("%d events wait in intake and %d in the work topic: %d for a partition, and the tolerance is %d",
			total[StageIntake], total[StageWork], lag, o.Kafka.LagTolerance)
	}
	return nil
}

func (o *Ops) checkBrake(ctx context.Context) error {
	if o.HasTables() != nil {
		return nil //nolint:nilerr // The database's own check reports that.
	}
	holds, _ := o.holds(ctx) // The database's own check also reports that it is away.
	if holds.Brake != "" {
		return fmt.Errorf("%d changes are held, since %s", holds.Held, holds.Brake)
	}
	return nil
}

// stallDetector is a health check that fails when work waits and none of it has moved for stallAfter. Calls of check must not overlap.
type stallDetector struct {
	ops     *Ops
	sampled time.Time
	// backlogs has an entry, by name, for each topic, job kind or output that had work waiting at the last sample.
	backlogs map[string]backlogSample
	found    error
}

// backlogSample is one backlog's size and position. A backlog has moved when it has shrunk, or when its position has changed.
type backlogSample struct {
	waiting, position int64
	moved             time.Time
}

func (s *stallDetector) check(ctx context.Context) error {
	if err := s.ops.Recovery.CatchingUp(); err != nil {
		return err
	}
	if now := time.Now(); now.Sub(s.sampled) >= stallStep {
		s.sampled = now
		s.sample(s.ops.RecentStatus(ctx), now)
	}
	return s.found
}

func (s *stallDetector) sample(status Status, now time.Time) {
	before := s.backlogs
	s.backlogs = map[string]backlogSample{}
	var stalled []string
	note := func(name string, waiting, position int64) {
		if waiting == 0 {
			return
		}
		at, known := before[name]
		if !known || waiting < at.waiting || position != at.position {
			at.moved = now
		}
		s.backlogs[name] = backlogSample{waiting, position, at.moved}
		if now.Sub(at.moved) >= stallAfter-stallStep {
			stalled = append(stalled, fmt.Sprintf("%s (%d)", name, waiting))
		}
	}
	for _, lag := range status.Lags {
		if lag.Stage != StageIntake || status.PausedSince.IsZero() {
			note(lag.Stage+", reading "+lag.Topic, lag.Records, lag.committed)
		}
	}
	for _, backlog := range status.Pending {
		if backlog.Kind != store.ListForReindex {
			note("the jobs of kind "+string(backlog.Kind), int64(backlog.Due), backlog.First.UnixMilli())
		}
	}
	for _, output := range status.Outputs {
		note(output.Output+", writing", int64(output.Backlog), 0)
	}
	s.found = nil
	if len(stalled) > 0 {
		s.found = errors.New("work waits, and nothing has moved for a minute: " + strings.Join(stalled, "; "))
	}
}
