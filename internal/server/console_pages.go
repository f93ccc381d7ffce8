package server

import (
	"context"
	"net/http"
	"slices"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/processor"
)

// lettersPerPage is low because each is read whole from Kafka, and being large is one way to become a dead letter.
const lettersPerPage = 20

type overviewPage struct {
	Status
	Throughput throughput
	// Failing has the first of the work that is being retried.
	Failing []store.Work
}

func (c *console) overview(w http.ResponseWriter, r *http.Request) (err error) {
	data := overviewPage{Status: c.status(r.Context()), Throughput: c.meter.throughput()}
	if data.DatabaseError == "" {
		if data.Failing, err = c.failing(r.Context()); err != nil {
			data.DatabaseError = err.Error()
		}
	}
	return c.render(w, r, http.StatusOK, page{Template: "overview", Title: "Overview", Data: data})
}

// Lag sums a stage's topics.
func (p overviewPage) Lag(stage string) (records int64) {
	for _, lag := range p.Lags {
		if lag.Stage == stage {
			records += lag.Records
		}
	}
	return records
}

// PutOff counts the pending work that a message waits for.
func (p overviewPage) PutOff() (count int) {
	for _, backlog := range p.Pending {
		if !backlog.Kind.Precaution() {
			count += backlog.Count
		}
	}
	return count
}

// OutputsBehind counts what all outputs have yet to read or to write.
func (p overviewPage) OutputsBehind() (count int64) {
	for _, output := range p.Outputs {
		count += p.Lag(output.Output) + int64(output.Backlog)
	}
	return count
}

// Troubled lists the outputs that have problems.
func (p overviewPage) Troubled() []output.Status {
	return slices.DeleteFunc(slices.Clone(p.Outputs), func(o output.Status) bool { return o.Problems == 0 })
}

// Well reports whether nothing needs an operator.
func (p overviewPage) Well() bool {
	return p.Health.OK && p.KafkaError == "" && p.DatabaseError == "" && p.PausedSince.IsZero() && len(p.Failing) == 0 && len(p.Troubled()) == 0
}

func (c *console) failing(ctx context.Context) ([]store.Work, error) {
	if !c.hasTables() {
		return nil, errNoTables
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	return c.DB.Failing(ctx, listLimit)
}

type failuresPage struct {
	Work    []store.Work
	Letters []processor.DeadLetter
	Total   int64
	// Older is the offset that the next page of letters ends before, or 0.
	Older                     int64
	DatabaseError, KafkaError error
}

func (c *console) failures(w http.ResponseWriter, r *http.Request) error {
	before, err := lettersBefore(r)
	if err != nil {
		return err
	}
	var data failuresPage
	data.Work, data.DatabaseError = c.failing(r.Context())
	ctx, cancel := context.WithTimeout(r.Context(), 2*statusTimeout)
	defer cancel()
	if data.Letters, data.Total, data.KafkaError = c.Processor.DeadLetters(ctx, before, lettersPerPage); len(data.Letters) == lettersPerPage {
		data.Older = data.Letters[lettersPerPage-1].Offset
	}
	return c.render(w, r, http.StatusOK, page{Template: "failures", Title: "Failures", Data: data})
}

type reindexPage struct {
	store.Progress
	// Offered is the rate that the forms start with.
	Offered int
}

func (c *console) reindex(w http.ResponseWriter, r *http.Request) error {
	progress, err := c.DB.ReindexProgress(r.Context())
	if err != nil {
		return err
	}
	data := reindexPage{progress, processor.DefaultReindexRate}
	if progress.Running {
		data.Offered = progress.Rate
	}
	return c.render(w, r, http.StatusOK, page{Template: "reindex", Title: "Reindex", Data: data})
}

func (c *console) takedowns(w http.ResponseWriter, r *http.Request) error {
	list, err := c.DB.Takedowns(r.Context(), "")
	if err != nil {
		return err
	}
	return c.render(w, r, http.StatusOK, page{Template: "takedowns", Title: "Takedowns", Data: list})
}
