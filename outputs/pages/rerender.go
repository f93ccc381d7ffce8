package pages

import (
	"cmp"
	"context"
	"time"

	"github.com/klauspost/compress/s2"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

const (
	// stalePoll finds the pages that have expired, and those that a replica with the old presenters writes during a rolling update.
	stalePoll = 5 * time.Second
	// rerenderLease is how long the replica that started last keeps this work after it was last seen.
	rerenderLease = 30 * time.Second
	staleBatch    = 256
	// renderers is enough to share commits, and few enough to leave room for live messages.
	renderers = 4
)

// renderStale renders again a batch of what other presenters or schemas have made, and of what has expired.
func (o *Output) renderStale(ctx context.Context) (more bool, err error) {
	var leased bool
	err = o.env.DB.Write(ctx, func(tx sqldb.Querier) (err error) {
		leased, err = leaseRerendering(tx, o.started, time.Now())
		return err
	})
	if err != nil || !leased {
		return false, err
	}
	ids, err := listStale(o.env.DB.Read(ctx), o.renderer.fingerprint, time.Now(), staleBatch)
	var group errgroup.Group
	group.SetLimit(renderers)
	for _, id := range ids {
		group.Go(func() error { return o.renderAgain(ctx, id) })
	}
	return len(ids) > 0, cmp.Or(err, group.Wait())
}

func (o *Output) renderAgain(ctx context.Context, id model.UUID) error {
	source, err := storedSource(o.env.DB.Read(ctx), id)
	if source == nil {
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
	s := o.env.Story(message)
	change := func(d *document) error { return d.remove(message.Version) }
	if s.IsOnSite() {
		result, release, err := o.render(ctx, s)
		if err != nil {
			return err
		}
		defer release()
		result.source = source
		change = func(d *document) error { return d.show(result, time.Now().UnixMicro()) }
	}
	return o.update(ctx, id, func(d *document) error {
		if d.sourceVersion != message.Version { // A message has come meanwhile.
			return nil
		}
		return change(d)
	})
}
