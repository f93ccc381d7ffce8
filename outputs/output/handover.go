package output

import (
	"context"
	"time"

	"github.com/klauspost/compress/s2"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// This file moves the messages that releases up to 8666825 kept in the outputs' own tables into the table of current messages. The
// file can go once no such database is left.

// OldCopies names the column in which an earlier release kept each document's last message, compressed with S2.
// The output's migration queues the job that moves them to the table of current messages.
type OldCopies struct {
	Table, Column string
	// AlsoClear is SQL for further assignments to a row whose message has been moved. Each assignment starts with a comma.
	AlsoClear string
	// Partial is set where the messages lack internalContent.
	Partial bool
}

// handOver moves one page of an output's old copies, and keeps its place in the job's Cause.
func (s *Set) handOver(ctx context.Context, job *queue.Job, copies OldCopies) error {
	type sized struct {
		id   model.UUID
		size int64
	}
	query := `SELECT uuid, coalesce(length(` + copies.Column + `), 0) FROM ` + copies.Table + ` WHERE uuid > $1 ORDER BY uuid LIMIT $2`
	page, err := sqldb.All(s.env.DB.Read(ctx), func(row *sized) []any { return []any{&row.id, &row.size} }, query, job.Cause, historyPage)
	if err != nil || len(page) == 0 {
		return err
	}
	var movers errgroup.Group
	movers.SetLimit(historyWriters)
	for _, row := range page {
		if row.size > 0 {
			movers.Go(func() error { return s.moveCopy(ctx, copies, row.id, row.size) })
		}
	}
	if err := movers.Wait(); err != nil {
		return err
	}
	job.Cause = string(page[len(page)-1].id)
	job.Again(time.Now(), queue.Normal)
	return nil
}

func (s *Set) moveCopy(ctx context.Context, copies OldCopies, id model.UUID, size int64) error {
	const usualRatio = 3
	memory := s.env.Budget.Lease(budget.Event)
	defer memory.Release()
	if err := memory.Grow(ctx, workFactor*usualRatio*size); err != nil {
		return err
	}
	record, err := copies.Read(s.env.DB.Read(ctx), id)
	if record == nil {
		return err
	}
	message, err := model.ParseMessage(record)
	if err != nil {
		return err
	}
	if copies.Partial {
		_, err = s.env.Messages.AddPartial(ctx, message)
	} else {
		_, err = s.env.Messages.Add(ctx, message, record)
	}
	if err != nil {
		return err
	}
	clearing := `UPDATE ` + copies.Table + ` SET ` + copies.Column + ` = NULL` + copies.AlsoClear + ` WHERE uuid = $1`
	return s.env.DB.Write(ctx, func(tx sqldb.Querier) error {
		_, err := tx.Exec(clearing, string(id))
		return err
	})
}

// Read returns the record that the old column has of a document, or nil.
func (c OldCopies) Read(q sqldb.Querier, id model.UUID) ([]byte, error) {
	var compressed []byte
	_, err := q.Row(`SELECT `+c.Column+` FROM `+c.Table+` WHERE uuid = $1`, string(id)).Scan(&compressed)
	if err != nil || compressed == nil {
		return nil, err
	}
	return s2.Decode(nil, compressed)
}
