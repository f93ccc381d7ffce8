package snapshots

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"
	"gocloud.dev/gcerrors"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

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

// address names a snapshot. Keys are made from these alone, and never from a caller's text.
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

func (s address) key() string     { return folder + s.String() + ".json" }
func (s address) infoKey() string { return folder + s.String() + ".info.json" }

// stored gives no body once the bucket has it.
func stored(q sqldb.Querier, s address) (body, info []byte, found bool, err error) {
	var live, preview []byte
	found, err = q.Row(`SELECT live, preview, info FROM snapshots WHERE uuid = $1 AND taken = $2`, string(s.id), int64(s.taken)).Scan(&live, &preview, &info)
	if err == nil && live != nil {
		body, err = appendExpanded([]byte(`{"live":`), live)
	}
	if err == nil && live != nil {
		body, err = appendExpanded(append(body, `,"preview":`...), preview)
		body = append(body, '}')
	}
	return body, info, found, err
}

// appendExpanded leaves room for a null draft to follow, which saves copying a large message.
func appendExpanded(out, compressed []byte) ([]byte, error) {
	size, err := s2.DecodedLen(compressed)
	if err != nil {
		return nil, err
	}
	out = slices.Grow(out, size+min(size, 64))
	_, err = s2.Decode(out[len(out):], compressed)
	return out[:len(out)+size], err
}

// renderFiles orders the files so that no summary is ever without its snapshot.
func renderFiles(q sqldb.Querier, name string) ([]bucket.File, error) {
	s := parseAddress(name)
	body, info, found, err := stored(q, s)
	switch {
	case !found:
		return []bucket.File{{Key: s.infoKey()}, {Key: s.key()}}, err
	case body == nil:
		return nil, err
	}
	return []bucket.File{{Key: s.key(), Body: body}, {Key: s.infoKey(), Body: info}}, err
}

func releaseBody(q sqldb.Querier, name string, _ bool) error {
	s := parseAddress(name)
	_, err := q.Exec(`UPDATE snapshots SET live = NULL, preview = NULL WHERE uuid = $1 AND taken = $2`, string(s.id), int64(s.taken))
	return err
}

// open reads a snapshot from wherever it is.
func (a *Archive) open(ctx context.Context, s address) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	body, _, found, err := stored(a.env.DB.Read(ctx), s)
	switch {
	case err != nil || body != nil:
		return body, err
	case !found:
		return nil, web.Errorf(http.StatusNotFound, "the document has no snapshot of %s", s.taken)
	}
	if body, err = a.env.Private.ReadAll(ctx, s.key()); gcerrors.Code(err) == gcerrors.NotFound {
		return nil, web.Errorf(http.StatusNotFound, "the bucket no longer has %s", s.key())
	} else if err != nil {
		return nil, web.Errorf(http.StatusServiceUnavailable, "the bucket cannot be read: %v", err)
	}
	return body, nil
}
