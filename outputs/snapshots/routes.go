package snapshots

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

const (
	routePrefix    = "/admin/snapshots/"
	pageSize       = 100
	maxReasonBytes = 1000
	// writeTimeout is how long a snapshot on request waits for its files. It is safe in the database meanwhile.
	writeTimeout = 2 * time.Second
)

type listing struct {
	Timestamp timestamp      `json:"timestamp"`
	Info      jsontext.Value `json:"info"`
}

type page struct {
	Snapshots []listing `json:"snapshots"`
	// Next is the path of the next page.
	Next *string `json:"next"`
}

// get serves a document's list, one snapshot, or a diff. The router cannot tell these apart, since names have slashes. A name that itself
// ends in "diff" or a date gives its list.
func (a *Archive) get(w http.ResponseWriter, r *http.Request) error {
	name, last := splitPath(r)
	hasRange := r.URL.Query().Has("from") || r.URL.Query().Has("to")
	asksForDiff := last == "diff" && name != "" && hasRange
	if !asksForDiff {
		id, err := a.resolve(r.Context(), web.Param(r, "*"))
		if err == nil {
			return a.list(w, r, id)
		} else if name == "" || !errors.Is(err, store.ErrUnknownName) {
			return err
		}
	}
	id, err := a.resolve(r.Context(), name)
	if err != nil {
		return err
	} else if last == "diff" {
		return a.diff(w, r, id)
	}
	taken, ok := parseTimestamp(last)
	if !ok {
		return fmt.Errorf("%w, and %.80q is not a timestamp", store.ErrUnknownName, last)
	}
	body, err := a.open(r.Context(), address{id, taken})
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body) // A failure means that the caller has gone.
	return nil
}

// splitPath takes the last segment off what follows routePrefix.
func splitPath(r *http.Request) (name, last string) {
	name, last = path.Split(strings.TrimRight(web.Param(r, "*"), "/ "))
	return strings.TrimSuffix(name, "/"), last
}

// ofWholeDocument refuses a change that is aimed at one snapshot or at a diff, which the router cannot tell from a name.
func (a *Archive) ofWholeDocument(change web.Handler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		err := change(w, r)
		name, last := splitPath(r)
		_, dated := parseTimestamp(last)
		if errors.Is(err, store.ErrUnknownName) && (dated || last == "diff") {
			if _, err := a.resolve(r.Context(), name); err == nil {
				w.Header().Set("Allow", "GET, HEAD")
				return web.Errorf(http.StatusMethodNotAllowed, "this route takes GET, HEAD; %s is for a document's snapshots as a whole",
					r.Method)
			}
		}
		return err
	}
}

// resolve returns the document with a name. It also refuses a UUID that the service has never heard of.
func (a *Archive) resolve(ctx context.Context, name string) (model.UUID, error) {
	id, err := a.documentOf(ctx, name)
	if err != nil {
		return "", err
	}
	d, err := readDocument(a.env.DB.Read(ctx), id)
	if err != nil || d.newest != 0 {
		return id, err
	}
	rows, err := a.env.Store.Load(ctx, id)
	if err == nil && rows[0].Revision == 0 {
		err = fmt.Errorf("%w: %.200q", store.ErrUnknownName, name)
	}
	return id, err
}

func timestampParam(r *http.Request, name string) (timestamp, error) {
	return timestampOf(name, r.URL.Query().Get(name))
}

func timestampOf(name, text string) (timestamp, error) {
	text = strings.TrimSpace(text)
	// The + of a time zone arrives as a space, unless the caller has escaped it.
	for _, spelling := range []string{text, strings.ReplaceAll(text, " ", "+")} {
		if t, ok := parseTimestamp(spelling); ok {
			return t, nil
		}
	}
	return 0, web.Errorf(http.StatusBadRequest, "%s is %.80q, and not a timestamp such as 2026-03-01T09:00:01.000Z", name, text)
}

func (a *Archive) list(w http.ResponseWriter, r *http.Request, id model.UUID) (err error) {
	before := timestamp(math.MaxInt64)
	if r.URL.Query().Get("before") != "" {
		before, err = timestampParam(r, "before")
	}
	var p page
	if err == nil {
		p.Snapshots, err = listSnapshots(a.env.DB.Read(r.Context()), id, before, pageSize+1)
	}
	if err != nil {
		return err
	}
	if len(p.Snapshots) > pageSize {
		p.Snapshots = p.Snapshots[:pageSize]
		p.Next = new(fmt.Sprintf("%s%s?before=%s", routePrefix, id, p.Snapshots[pageSize-1].Timestamp))
	}
	return web.JSON(w, http.StatusOK, p)
}

func (a *Archive) takeOnRequest(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	id, err := a.env.Store.Resolve(ctx, web.Param(r, "*")) // An unknown UUID is accepted, since it may have only a draft.
	if err != nil {
		return err
	}
	var request metadata
	if err := web.ReadJSON(w, r, 16*maxReasonBytes, &request); err != nil {
		return err
	}
	reason := strings.TrimSpace(request.Reason)
	if reason == "" || len(reason) > maxReasonBytes {
		return web.Errorf(http.StatusBadRequest, `the body needs a "reason" of at most %d bytes`, maxReasonBytes)
	}
	draft, err := a.fetchDraft(ctx, id, r.Header.Get(model.HeaderRequestID))
	if err != nil {
		return web.Errorf(http.StatusBadGateway, "the draft cannot be fetched: %v", err)
	}
	var taken listing
	var where address
	err = a.env.Write(ctx, name, func(tx sqldb.Querier) error {
		d, s, err := a.composeCurrent(tx, id, reason, draft)
		if err != nil {
			return err
		} else if s.empty {
			return web.Errorf(http.StatusNotFound,
				"there is neither a message nor a draft of %s; reindex it if it was published before snapshots were switched on", id)
		}
		where, err = a.addNow(tx, d, s, queue.Urgent)
		taken = listing{where.taken, s.info}
		return err
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	_ = a.files.Await(ctx, where.String()) // See writeTimeout.
	w.Header().Set("Location", routePrefix+where.String())
	return web.JSON(w, http.StatusCreated, taken)
}
