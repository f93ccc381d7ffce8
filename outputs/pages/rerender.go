package pages

import (
	"context"
	"time"

	"github.com/klauspost/compress/s2"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
)

const (
	// stalePoll finds the pages that a replica with the old presenters writes during a rolling update.
	stalePoll = 5 * time.Second
	// presentersLease is how long the newest replica keeps the job after it was last seen.
	presentersLease = 30 * time.Second
	staleBatch      = 256
	// renderers is enough to share commits, and few enough to leave room for live messages.
	renderers = 4
)

// stale is written as two ranges, so that it is answered from the index.
const stale = `FROM page_documents WHERE presenters < $1 OR presenters > $1`

// keepRendered renders again what other presenters or schemas have made, until ctx ends.
func (o *Output) keepRendered(ctx context.Context) {
	for started := time.Now(); ctx.Err() == nil; {
		done, err := o.renderStale(ctx, started)
		if err != nil && ctx.Err() == nil {
			o.env.Log.WithError(err).Warn("Cannot render the stored pages again yet")
		}
		if err != nil || done == 0 {
			wait.Sleep(ctx, stalePoll)
		}
	}
}

func (o *Output) renderStale(ctx context.Context, started time.Time) (int, error) {
	var newest int64
	now := time.Now()
	if err := o.env.DB.Write(ctx, func(q sqldb.Querier) (err error) {
		newest, err = q.Exec(`UPDATE page_renderer SET started = $1, seen = $2 WHERE started <= $1 OR seen < $3`,
			started.UnixMicro(), now.UnixMicro(), now.Add(-presentersLease).UnixMicro())
		return err
	}); err != nil || newest == 0 {
		return 0, err
	}
	ids, err := sqldb.All(o.env.DB.Read(ctx), sqldb.Column[model.UUID], `SELECT uuid `+stale+` LIMIT $2`, o.renderer.fingerprint, staleBatch)
	if err != nil {
		return 0, err
	}
	var group errgroup.Group
	group.SetLimit(renderers)
	for _, id := range ids {
		group.Go(func() error { return o.renderAgain(ctx, id) })
	}
	return len(ids), group.Wait()
}

func (o *Output) renderAgain(ctx context.Context, id model.UUID) error {
	var source []byte
	if _, err := o.env.DB.Read(ctx).Row(`SELECT source FROM page_documents WHERE uuid = $1`, string(id)).Scan(&source); err != nil || source == nil {
		return err
	}
	record, err := s2.Decode(nil, source)
	if err != nil {
		return err
	}
	message, err := model.ParseMessage(record)
	if err != nil {
		return err
	}
	result := o.render(message, source)
	return o.amend(ctx, id, func(d *document) error {
		if d.sourceVersion != message.Version { // A message has come meanwhile.
			return nil
		}
		return d.show(result, time.Now().UnixMicro())
	})
}
