package console

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/processor/passes"
)

// lettersPerPage is low, because each dead letter is read whole from Kafka and may be very large.
const lettersPerPage = 20

// titles maps the documents of a list to their titles.
type titles map[model.UUID]string

// Of returns a document's title, or its UUID if it has none.
func (t titles) Of(id model.UUID) string {
	if title := t[id]; title != "" {
		return clip(title)
	}
	return string(id)
}

// titlesOf looks up the titles of a list's documents. It returns none while the database is unreachable, which the page reports elsewhere.
func titlesOf[T any](ctx context.Context, o *ops.Ops, list []T, uuidOf func(T) model.UUID) titles {
	ids := make([]model.UUID, len(list))
	for i, element := range list {
		ids[i] = uuidOf(element)
	}
	ctx, cancel := context.WithTimeout(ctx, ops.PartTimeout)
	defer cancel()
	named, _ := o.TitleMap(ctx, ids)
	return titles(named)
}

// situation is the state of the service, with the oldest of the work that is being retried.
type situation struct {
	ops.Status
	Failing []ops.Work
}

func (c *Console) situation(ctx context.Context) situation {
	s := situation{Status: c.ops.Status(ctx)}
	if s.DatabaseError != "" {
		return s
	}
	ctx, cancel := context.WithTimeout(ctx, ops.PartTimeout)
	defer cancel()
	failing, err := c.ops.Failing(ctx)
	if err != nil {
		s.DatabaseError = err.Error()
	}
	s.Failing = failing
	return s
}

// PutOff counts the pending work that a message waits for.
func (s situation) PutOff() (count int) {
	for _, backlog := range s.Pending {
		if !store.IsPrecaution(backlog.Kind) {
			count += backlog.Count
		}
	}
	return count
}

// OutputsBehind counts what all outputs have yet to read or to write.
func (s situation) OutputsBehind() (count int64) {
	for _, output := range s.Outputs {
		count += s.Lag(output.Output) + int64(output.Backlog)
	}
	return count
}

// Troubled lists the outputs that have problems.
func (s situation) Troubled() []output.Status {
	return slices.DeleteFunc(slices.Clone(s.Outputs), func(o output.Status) bool { return o.Problems == 0 })
}

// Running reports whether nothing holds up the service as a whole.
func (s situation) Running() bool {
	return s.IsHealthy() && s.PausedSince.IsZero()
}

// Well reports whether nothing needs an operator.
func (s situation) Well() bool { return s.Running() && len(s.Failing) == 0 && len(s.Troubled()) == 0 }

type overviewPage struct {
	situation
	Throughput throughput
}

func (c *Console) overview(w http.ResponseWriter, r *http.Request) error {
	return c.render(w, r, http.StatusOK,
		page{Template: "overview", Title: "Overview", Data: overviewPage{c.situation(r.Context()), c.meter.throughput()}})
}

type failuresPage struct {
	situation
	Titles titles
	// Query is the UUID or transaction id that the letters are about, or "".
	Query   string
	Letters ops.DeadLetters
	// Older is the offset that the next page of letters ends before, or 0.
	Older        int64
	LettersError error
}

func (c *Console) failures(w http.ResponseWriter, r *http.Request) error {
	data := failuresPage{situation: c.situation(r.Context()), Query: r.URL.Query().Get("q")}
	data.Titles = titlesOf(r.Context(), c.ops, data.Failing, func(w ops.Work) model.UUID { return w.UUID })
	ctx, cancel := context.WithTimeout(r.Context(), 2*ops.PartTimeout)
	defer cancel()
	data.Letters, data.LettersError = c.ops.DeadLetters(ctx, data.Query, r.URL.Query().Get("before"), lettersPerPage)
	if _, refused := errors.AsType[web.StatusError](data.LettersError); refused {
		return data.LettersError
	}
	if letters := data.Letters.Letters; len(letters) == lettersPerPage && data.Query == "" {
		data.Older = letters[lettersPerPage-1].Offset
	}
	return c.render(w, r, http.StatusOK, page{Template: "failures", Title: "Failures", Data: data})
}

type reindexPage struct {
	store.Progress
	// Offered is the rate that the forms start with. While a reindex runs it is that reindex's rate, so that adding a
	// document does not speed it up.
	Offered int
}

func (c *Console) reindexPage(ctx context.Context) (reindexPage, error) {
	progress, err := c.ops.Store.ReindexProgress(ctx)
	if progress.Running {
		return reindexPage{progress, progress.Rate}, err
	}
	return reindexPage{progress, passes.DefaultRate}, err
}

func (c *Console) reindex(w http.ResponseWriter, r *http.Request) error {
	data, err := c.reindexPage(r.Context())
	if err != nil {
		return err
	}
	return c.render(w, r, http.StatusOK, page{Template: "reindex", Title: "Reindex", Data: data})
}

type auditPage struct {
	ops.AuditReport
	Titles     titles
	Offered    int
	Background float64
}

func (c *Console) audit(w http.ResponseWriter, r *http.Request) error {
	after, _ := model.ParseUUID(r.URL.Query().Get("after"))
	report, err := c.ops.AuditReport(r.Context(), after)
	if err != nil {
		return err
	}
	data := auditPage{AuditReport: report, Titles: titles(report.Titles), Offered: passes.DefaultRate, Background: c.ops.Passes.AuditRate}
	return c.render(w, r, http.StatusOK, page{Template: "audit", Title: "Audit", Data: data})
}

// takedownsFollowed is how many of the newest takedowns are shown with how far they have come.
const takedownsFollowed = 20

type takedownsPage struct {
	ops.Takedowns
	Titles titles
	// Waiting has what each document's takedown has yet to reach.
	Waiting map[model.UUID][]string
}

func (c *Console) takedowns(w http.ResponseWriter, r *http.Request) error {
	all, err := c.ops.Takedowns(r.Context())
	if err != nil {
		return err
	}
	all.Undone = all.Undone[:min(len(all.Undone), ops.ListLimit)]
	data := takedownsPage{Takedowns: all, Waiting: map[model.UUID][]string{}}
	data.Titles = titlesOf(r.Context(), c.ops, slices.Concat(all.InForce, all.Undone),
		func(t store.TakedownEntry) model.UUID { return t.UUID })
	for _, entry := range all.InForce[:min(len(all.InForce), takedownsFollowed)] {
		removal, err := c.ops.Removal(r.Context(), entry.UUID)
		if err != nil {
			return err
		}
		data.Waiting[entry.UUID] = removal.Waiting
	}
	return c.render(w, r, http.StatusOK, page{Template: "takedowns", Title: "Takedowns", Data: data})
}
