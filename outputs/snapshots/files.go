package snapshots

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

// fileKind writes or removes a snapshot's files. The key is its address.
const fileKind queue.Kind = "file:snapshots"

const (
	folder      = "snapshots/"
	readTimeout = 20 * time.Second
)

// timestamp is milliseconds since 1970.
type timestamp int64

func (t timestamp) String() string {
	return time.UnixMilli(int64(t)).UTC().Format("2006-01-02T15:04:05.000Z")
}

func (t timestamp) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

func parseTimestamp(text string) (timestamp, bool) {
	t, ok := model.ParseTime(text)
	return timestamp(t.UnixMilli()), ok
}

// address names a snapshot. Bucket keys are made only from addresses, and never from a caller's text.
type address struct {
	id    model.UUID
	taken timestamp
}

func (s address) String() string { return string(s.id) + "/" + s.taken.String() }

func parseAddress(text string) address {
	id, at, _ := strings.Cut(text, "/")
	taken, _ := parseTimestamp(at)
	return address{model.UUID(id), taken}
}

// addressOfKey returns the address of the snapshot that a bucket key belongs to.
func addressOfKey(key string) address {
	stem, _, _ := strings.Cut(strings.TrimPrefix(key, folder), "Z.")
	return parseAddress(stem + "Z")
}

func (s address) key() string     { return folder + s.String() + ".json" }
func (s address) infoKey() string { return folder + s.String() + ".info.json" }

// appendBody appends the snapshot's file.
func (s snapshot) appendBody(out []byte) ([]byte, error) {
	body, err := appendExpanded(append(out, `{"live":`...), s.live)
	if err == nil {
		body, err = appendExpanded(append(body, `,"preview":`...), s.preview)
	}
	return append(body, '}'), err
}

// frameBytes is more than a snapshot's file adds to its message and its draft.
const frameBytes = 64

// appendExpanded appends decompressed data. It leaves room for a null draft to follow, which saves copying a large message.
func appendExpanded(out, compressed []byte) ([]byte, error) {
	size, err := s2.DecodedLen(compressed)
	if err != nil {
		return nil, err
	}
	out = slices.Grow(out, size+min(size, frameBytes))
	_, err = s2.Decode(out[len(out):], compressed)
	return out[:len(out)+size], err
}

// renderFiles returns a snapshot's two files, in an order that never leaves a summary without its snapshot.
func (a *Archive) renderFiles(ctx context.Context, mark *queue.Job, memory *budget.Lease) (bucket.Update, error) {
	at := parseAddress(mark.Key)
	s, found, err := loadSnapshot(a.env.DB.Read(ctx), at)
	if !found {
		return bucket.Update{Files: []bucket.File{{Key: at.infoKey()}, {Key: at.key()}}}, err
	}
	if s.live == nil {
		return bucket.Update{}, err
	}
	body, err := s.appendBody(memory.Buffer(int(mark.Size) + 2*frameBytes))
	return bucket.Update{
		Files: []bucket.File{{Key: at.key(), Body: body}, {Key: at.infoKey(), Body: s.info}},
		Written: func(tx sqldb.Querier) error {
			tx.Defer(droppingBody(at))
			return nil
		},
	}, err
}

// open reads a snapshot from the database or, once that has dropped its body, from the bucket.
func (a *Archive) open(ctx context.Context, at address) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	s, found, err := loadSnapshot(a.env.DB.Read(ctx), at)
	if !found {
		return nil, cmp.Or(err, web.Errorf(http.StatusNotFound, "the document has no snapshot of %s", at.taken))
	} else if s.live != nil {
		return s.appendBody(nil)
	}
	body, _, err := a.env.Private.Read(ctx, at.key(), math.MaxInt64)
	if err != nil {
		return nil, web.Errorf(http.StatusServiceUnavailable, "the bucket cannot be read: %v", err)
	}
	if body == nil {
		return nil, web.Errorf(http.StatusNotFound, "the bucket no longer has %s", at.key())
	}
	return body, nil
}
