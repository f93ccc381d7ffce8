package messages

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/outputs/current"
)

const (
	usualLimit, maxLimit = 100, 1000
	// maxWait is below the minute after which the server, and most proxies, give up a request.
	maxWait = 50 * time.Second
)

// request is what a reader asks of the feed.
type request struct {
	after string
	limit int
	types []string
	wait  time.Duration
}

func parseRequest(rawQuery string) (r request, err error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return r, web.Errorf(http.StatusBadRequest, "the query cannot be read: %v", err)
	}
	for name := range query {
		if !slices.Contains([]string{"after", "limit", "type", "wait"}, name) {
			return r, web.Errorf(http.StatusBadRequest, "%.40q is not one of the parameters after, limit, type and wait", name)
		}
	}
	r = request{after: strings.TrimSpace(query.Get("after")), limit: usualLimit}
	if text := strings.TrimSpace(query.Get("limit")); text != "" {
		r.limit, err = strconv.Atoi(text)
		if err != nil || r.limit < 1 {
			return r, web.Errorf(http.StatusBadRequest, "limit is %.40q, and not a whole number from 1", text)
		}
	}
	r.limit = min(r.limit, maxLimit)
	for name := range strings.SplitSeq(strings.Join(query["type"], ","), ",") {
		if strings.TrimSpace(name) != "" {
			r.types = append(r.types, name)
		}
	}
	r.wait, err = parseWait(query.Get("wait"))
	return r, err
}

// parseWait reads a length of time. A bare number means seconds, and an empty text means no wait.
func parseWait(given string) (time.Duration, error) {
	text := strings.ToLower(strings.Join(strings.Fields(given), ""))
	if strings.Trim(text, "0123456789.") == "" {
		text = "0" + text + "s"
	}
	wait, err := time.ParseDuration(text)
	if err != nil || wait < 0 {
		return 0, web.Errorf(http.StatusBadRequest, "wait is %.40q, and not a length of time such as 30s", given)
	}
	return min(wait, maxWait), nil
}

func (r request) wants(row current.Row) bool {
	return r.types == nil || slices.ContainsFunc(r.types, row.HasType)
}

// cursor is a reader's place in the order of changes. It is valid only in the era in which it was given out: every restore or
// replacement of the database begins a new era.
type cursor struct {
	era    string
	change int64
}

// checksum covers the change too, so that a cursor which has been cut short or mistyped is never taken for another place.
func (c cursor) checksum() uint64 { return xxhash.Sum64(fmt.Append(nil, c.era, " ", c.change)) }

func (c cursor) String() string { return fmt.Sprintf("%016x-%d", c.checksum(), c.change) }

var errCursorGone = web.Errorf(http.StatusGone,
	"this cursor is damaged, or the database has been restored or replaced since; read the feed again from the start, without after")

// start returns where a request begins, given the end of the feed.
func (r request) start(end cursor) (cursor, error) {
	switch strings.ToLower(r.after) {
	case "":
		return cursor{end.era, 0}, nil
	case "now":
		return end, nil
	}
	checksumText, changeText, _ := strings.Cut(r.after, "-")
	checksum, checksumErr := strconv.ParseUint(checksumText, 16, 64)
	change, changeErr := strconv.ParseUint(changeText, 10, 63)
	if checksumErr != nil || changeErr != nil {
		return cursor{}, web.Errorf(http.StatusBadRequest, "after is %.60q, and neither now nor a cursor from this feed", r.after)
	}
	at := cursor{end.era, int64(change)}
	if at.checksum() != checksum || at.change > end.change {
		return cursor{}, errCursorGone
	}
	return at, nil
}
