package clients

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
)

// canaryUUID belongs to no document, so a working service answers 404 for it.
const canaryUUID = "00000000-0000-4000-8000-000000000000"

// Documents is a client of a service that has one JSON object for each UUID.
type Documents struct {
	*service
	base string
	// canaries lets concurrent calls of checkAnonymous share one canary request.
	canaries singleflight.Group
}

// Documents returns a client of the service at a base URL, whose endpoint contains {uuid}.
func (p *Pool) Documents(name, base, endpoint string) *Documents {
	base = strings.TrimRight(base, "/")
	canary := documentRequest(canaryUUID, func(_ *model.Document, named bool) error {
		if named { // The service makes documents up, as some stand-ins do.
			return nil
		}
		return errAnswersAnything
	})
	return &Documents{service: p.service(name, base+strings.ReplaceAll(endpoint, "{uuid}", canaryUUID), canary), base: base}
}

// documentRequest returns the request for one document. It refuses an answer that is about another document. take gets the answer, and
// whether the answer names the document that was asked for.
func documentRequest(id model.UUID, take func(document *model.Document, named bool) error) request {
	return request{id: id, accept: func(body []byte) error {
		if body == nil {
			return nil
		}
		document, err := model.ParseDocument(body)
		if err != nil {
			return fmt.Errorf("the answer cannot be read: %w", err)
		}
		about, _ := story.Identify(document) // One that does not name itself is about "".
		if about != id && isUUID(id) && spellsOut(document, about) {
			return fmt.Errorf("the answer is about another document, %s", about)
		}
		return take(document, about == id)
	}}
}

// isUUID reports whether id is a UUID, and not a draft's code. The answer for a code may have any UUID.
func isUUID(id model.UUID) bool {
	_, ok := model.ParseUUID(string(id))
	return ok
}

// spellsOut reports whether the document states the UUID itself. A UUID that is only derived from a path or a code proves nothing,
// since the publisher may keep the document under another.
func spellsOut(document *model.Document, id model.UUID) bool {
	return slices.ContainsFunc([]string{"uuid", "id", "content_id"}, func(member string) bool {
		written, ok := model.TrailingUUID(document.Text(member))
		return ok && written == id
	})
}

var errAnswersAnything = errors.New("answered 200 for a document that does not exist, as a maintenance page would")

// Get returns a document, or nil for a 404. It waits out an outage, so an error means that this one document fails, or that ctx has
// ended.
func (d *Documents) Get(ctx context.Context, caller Caller, id model.UUID) (document *model.Document, err error) {
	err = d.call(ctx, caller, documentRequest(id, func(read *model.Document, named bool) (err error) {
		if !named {
			err = d.checkAnonymous(ctx, read)
		}
		if err == nil {
			document = read
		}
		return err
	}))
	if document != nil || err != nil && ctx.Err() == nil {
		d.failures.note(string(id), err)
	}
	return document, err
}

// checkAnonymous checks an answer that does not name its document. It fails where the answer is no document, but a page that the
// service sends for every UUID.
func (d *Documents) checkAnonymous(ctx context.Context, read *model.Document) error {
	onlyNotice := len(read.Object) > 0 && !slices.ContainsFunc(read.Object, func(member rawjson.Member) bool {
		return !slices.ContainsFunc([]string{"message", "error", "status", "code"}, member.Is)
	})
	if onlyNotice {
		return fmt.Errorf("the answer is a notice, and no document: %.200s", read.Raw)
	}
	_, err, _ := d.canaries.Do("", func() (any, error) { return nil, d.exchange(ctx, Caller{}, new(d.canary)) })
	if errors.Is(err, errAnswersAnything) {
		return err
	}
	return nil
}

// ErrNoSuchRoute means that the service answered 404 for a route that it should have.
var ErrNoSuchRoute = errors.New("answered 404; check the base URL")

// Check asks /__gtg once. It also fails during an outage in which /__gtg still answers 200.
func (d *Documents) Check(ctx context.Context) error {
	status, err := d.status(ctx, d.base+"/__gtg")
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", d.name, err)
	case status == http.StatusNotFound:
		return fmt.Errorf("%s: /__gtg %w", d.name, ErrNoSuchRoute)
	case status != http.StatusOK:
		return fmt.Errorf("%s: /__gtg %w", d.name, &statusError{status: status})
	}
	return d.Outage(ctx)
}

// Confirm succeeds once /__gtg answers anything but 404, which shows that the base URL leads to a service.
func (d *Documents) Confirm(ctx context.Context) error {
	err := d.Check(ctx)
	if _, answered := errors.AsType[*statusError](err); answered {
		return nil
	}
	return err
}

func (s *service) status(ctx context.Context, address string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	response, err := s.open(ctx, address, nil, Caller{})
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

// listingStall is how long the list of all documents may go without a line. The whole list may take hours.
const listingStall = 5 * time.Minute

// List visits every UUID in the document store, and counts the lines that have none. It tries once, and fails if the list is cut off.
func (d *Documents) List(ctx context.Context, transactionID string, visit func(model.UUID) error) (unreadable int, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(listingStall, cancel)
	defer stalled.Stop()
	response, err := d.open(ctx, d.base+"/content/__ids", nil, Caller{TransactionID: transactionID})
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	list := answer{encoding: response.Header.Get("Content-Encoding"), body: response.Body}
	switch {
	case response.StatusCode == http.StatusNotFound:
		return 0, ErrNoSuchRoute
	case response.StatusCode != http.StatusOK:
		return 0, &statusError{status: response.StatusCode}
	}
	if err := list.decompress(); err != nil {
		return 0, err
	}
	var cutOff error // A line that is not JSON is the end of a list that was cut off, unless another follows.
	lines := bufio.NewScanner(list.body)
	for number := 1; lines.Scan(); number++ {
		stalled.Reset(listingStall)
		text := bytes.Trim(lines.Bytes(), "\uFEFF \t\r")
		if len(text) == 0 {
			continue
		}
		line, err := rawjson.ParseObject(text)
		cutOff = nil
		if err != nil {
			cutOff = fmt.Errorf("line %d is cut off, or is not JSON: %w", number, err)
		}
		if id, ok := model.ParseUUID(line.Text("uuid")); !ok {
			unreadable++
		} else if err := visit(id); err != nil {
			return unreadable, err
		}
	}
	return unreadable, cmp.Or(lines.Err(), cutOff)
}
