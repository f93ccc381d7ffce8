package messages

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/outputs/current"
)

const (
	// pageBytes is the most bytes of messages in an answer, unless the answer has only one message.
	pageBytes = 8 << 20
	// partBytes is the most bytes of an answer that are in memory at a time, unless they are a single message.
	partBytes = 256 << 10
)

// Page is the feed's answer.
type Page struct {
	Messages []jsontext.Value `json:"messages"`
	Cursor   string           `json:"cursor"`
	// Incomplete is set while the feed may lack the last message of some document, or that message's internalContent.
	Incomplete bool `json:"incomplete,omitzero"`
}

// pageWriter sends a Page while its messages are being read. It writes nothing before the first message, so a failure until then can
// still be answered with an error's status.
type pageWriter struct {
	to       http.ResponseWriter
	messages int
}

// write ignores a failure, since that means that the reader has gone, which also ends the request's context.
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

func (p *pageWriter) end(at cursor, complete bool) {
	if p.messages == 0 {
		p.begin()
	}
	p.write([]byte(`],"cursor":"` + at.String() + `"`))
	if !complete {
		p.write([]byte(`,"incomplete":true`))
	}
	p.write([]byte("}\n"))
}

func (o *Output) serveFeed(w http.ResponseWriter, r *http.Request) error {
	asked, err := parseRequest(r.URL.RawQuery)
	if err != nil {
		return err
	}
	ctx, page := r.Context(), &pageWriter{to: w}
	waiting, cancel := context.WithTimeout(ctx, asked.wait)
	defer cancel()
	for {
		// The mark is read before the end of the feed, so that the end covers every row that made the table complete.
		complete, err := o.env.IsTableComplete(ctx)
		if err != nil {
			return err
		}
		from, end, err := o.bounds(ctx, asked)
		if err != nil {
			return err
		}
		rows, covered, err := o.list(ctx, asked, from.change, end.change)
		if err != nil {
			return err
		}
		reached, err := o.send(ctx, page, rows, from)
		if err != nil && page.messages == 0 {
			return err
		}
		if err == nil {
			reached.change = covered
		}
		// Where rows were listed and none was sent, they have all changed meanwhile, and the next round finds them.
		foundNothing := len(rows) == 0
		if page.messages > 0 || foundNothing && !o.awaitChange(waiting, reached) {
			page.end(reached, complete)
			return nil
		}
		asked.after = reached.String()
	}
}

// awaitChange reports whether the table may have a change after a cursor. Once the wait is over, it reports false in any case.
func (o *Output) awaitChange(waiting context.Context, after cursor) bool {
	return waiting.Err() == nil && o.env.Messages.Await(waiting, after.change)
}

// bounds returns where a request starts, and the end of the feed.
func (o *Output) bounds(ctx context.Context, asked request) (from, end cursor, err error) {
	end.era, err = o.env.Store.Era(ctx)
	if err != nil {
		return from, end, err
	}
	end.change, err = o.env.Messages.Head(ctx)
	if err != nil {
		return from, end, err
	}
	from, err = asked.start(end)
	return from, end, err
}

// send writes the messages of some rows, a part at a time. It returns the cursor after the last part that it has sent, also with an error.
func (o *Output) send(ctx context.Context, page *pageWriter, rows []current.Row, from cursor) (reached cursor, err error) {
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
	return reached, nil
}

// list returns the rows of one page, and the last change that the page covers, which counts the rows of other types too.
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
	if err := memory.Grow(ctx, size); err != nil {
		return err
	}
	bodies, err := o.env.Messages.Bodies(ctx, rows)
	for _, body := range bodies {
		page.add(body)
	}
	return err
}
