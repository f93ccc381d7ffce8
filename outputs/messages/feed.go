package messages

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/outputs/current"
)

const (
	// pageBytes is the most that an answer's messages take, unless it has only one.
	pageBytes = 8 << 20
	// partBytes is how much of an answer is in memory at a time, unless that is one message.
	partBytes = 256 << 10
	// sendingCopies covers a message as it is stored, and as it is sent.
	sendingCopies = 2
)

// Page is the feed's answer.
type Page struct {
	Messages []jsontext.Value `json:"messages"`
	Cursor   string           `json:"cursor"`
}

// pageWriter sends a Page as its messages are read. It begins the answer with the first message, so until then a failure can be told.
type pageWriter struct {
	to       http.ResponseWriter
	messages int
}

// write ignores a failure, which means that the reader has gone. The request's context tells that too.
func (p *pageWriter) write(text []byte) {
	_, _ = p.to.Write(text) //nolint:gosec // The answer is JSON, and is sent as that.
}

func (p *pageWriter) begin() {
	p.to.Header().Set("Content-Type", "application/json")
	p.write([]byte(`{"messages":[`))
}

func (p *pageWriter) add(message jsontext.Value) {
	if p.messages == 0 {
		p.begin()
	} else {
		p.write([]byte(","))
	}
	p.write(message)
	p.messages++
}

func (p *pageWriter) end(at cursor) {
	if p.messages == 0 {
		p.begin()
	}
	p.write([]byte(`],"cursor":"` + at.String() + "\"}\n"))
}

func (o *Output) serveFeed(w http.ResponseWriter, r *http.Request) error {
	asked, err := parseRequest(r.URL.Query())
	if err != nil {
		return err
	}
	ctx, page := r.Context(), &pageWriter{to: w}
	waiting, cancel := context.WithDeadline(ctx, time.Now().Add(asked.wait))
	defer cancel()
	for {
		from, end, err := o.bounds(ctx, asked)
		if err != nil {
			return err
		}
		reached, err := o.sendChanges(ctx, page, asked, from, end)
		if err != nil && page.messages == 0 {
			return err
		}
		// Rows that were listed may have changed before they could be sent, and so have moved beyond the end.
		foundNothing := page.messages == 0 && reached == from
		if page.messages > 0 || foundNothing && !o.env.Messages.Await(waiting, reached.change) {
			page.end(reached)
			return nil
		}
		asked.after = reached.String()
	}
}

// bounds returns where a request starts, and the end of the feed.
func (o *Output) bounds(ctx context.Context, asked request) (from, end cursor, err error) {
	era, err := o.env.Store.Era(ctx)
	if err != nil {
		return from, end, err
	}
	end.era = eraOf(era)
	end.change, err = o.env.Messages.Head(ctx)
	if err != nil {
		return from, end, err
	}
	from, err = asked.start(end)
	return from, end, err
}

// sendChanges returns the cursor after what it has sent, also after an error.
func (o *Output) sendChanges(ctx context.Context, page *pageWriter, asked request, from, end cursor) (reached cursor, err error) {
	rows, covered, err := o.list(ctx, asked, from.change, end.change)
	if err != nil {
		return from, err
	}
	reached = from
	for len(rows) > 0 {
		count, size := 1, rows[0].Size
		for ; count < len(rows) && size+rows[count].Size <= partBytes; count++ {
			size += rows[count].Size
		}
		if err := o.sendPart(ctx, page, rows[:count], size); err != nil {
			return reached, err
		}
		reached.change = rows[count-1].Change
		rows = rows[count:]
	}
	reached.change = covered
	return reached, nil
}

// list returns the rows of one page, and the last change that the page covers.
func (o *Output) list(ctx context.Context, asked request, after, until int64) (rows []current.Row, covered int64, err error) {
	step := asked.limit
	if asked.types != nil {
		step = maxLimit
	}
	for size := int64(0); after < until; {
		listed, err := o.env.Messages.Changes(ctx, after, until, step)
		if err != nil {
			return nil, 0, err
		}
		for _, row := range listed {
			if !asked.wants(row) {
				after = row.Change
				continue
			}
			if len(rows) > 0 && size+row.Size > pageBytes {
				return rows, after, nil
			}
			rows = append(rows, row)
			size += row.Size
			after = row.Change
			if len(rows) == asked.limit {
				return rows, after, nil
			}
		}
		if len(listed) < step {
			break
		}
	}
	return rows, until, nil
}

func (o *Output) sendPart(ctx context.Context, page *pageWriter, rows []current.Row, size int64) error {
	memory := o.env.Budget.SendingLease()
	defer memory.Release()
	if err := memory.Grow(ctx, sendingCopies*size); err != nil {
		return err
	}
	bodies, err := o.env.Messages.Bodies(ctx, rows)
	for _, body := range bodies {
		page.add(body)
	}
	return err
}
