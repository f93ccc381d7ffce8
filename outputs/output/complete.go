package output

import (
	"context"
	"time"

	"post-publication-combiner/internal/wait"
	"post-publication-combiner/outputs/current"
)

// tableCursor names the row of cursors whose column filled says that the table itself has every document's last message, whole.
const tableCursor = "(table)"

// IsTableComplete reports whether the table is known to have the whole last message of every document, apart from messages that are
// on their way.
func (e *Env) IsTableComplete(ctx context.Context) (bool, error) { return e.Filled(ctx, tableCursor) }

// unmarkUnservedTable clears the mark where this replica has no output that serves the table, since the table may then miss messages.
func (s *Set) unmarkUnservedTable(ctx context.Context) error {
	complete, err := s.env.IsTableComplete(ctx)
	if err != nil || !complete || s.tableServer() != "" {
		return err
	}
	return s.env.DB.CommitOnce(ctx, clearingFilled(tableCursor))
}

// completeness is one replica's search for gaps in the table, which runs for as long as the table is not marked as complete.
type completeness struct {
	*Set
	// search is nil between searches.
	search *current.GapSearch
}

func (s *Set) checkCompleteness(ctx context.Context) {
	c := &completeness{Set: s}
	wait.Repeat(ctx, s.env.Log, cursorRest, "check the table of current messages for gaps", c.step)
}

func (c *completeness) step(ctx context.Context) (more bool, err error) {
	complete, err := c.env.IsTableComplete(ctx)
	if err != nil {
		return false, err
	}
	if complete {
		c.search = nil
		return false, nil
	}
	if c.search == nil {
		// An adopted database does not know its documents until it has been rebuilt.
		if rebuilding, err := c.env.Store.IsRebuilding(ctx); rebuilding || err != nil {
			return false, err
		}
		c.search = &current.GapSearch{SentBefore: time.Now()}
	}
	done, err := c.env.Messages.SearchGaps(ctx, c.search)
	if err != nil {
		return false, err
	}
	if !done {
		return c.search.Gap == "", nil
	}
	return false, c.env.DB.CommitOnce(ctx, markingFilled(tableCursor))
}
