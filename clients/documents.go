package clients

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// canaryUUID belongs to no document, so a working service answers 404 for it.
const canaryUUID = "00000000-0000-4000-8000-000000000000"

// Documents is a service with one JSON object for each UUID.
type Documents struct {
	*service
	base string
}

// Documents returns a client of the service at a base URL, whose endpoint contains {uuid}.
func (p *Pool) Documents(name, base, endpoint string) *Documents {
	base = strings.TrimRight(base, "/")
	return &Documents{p.service(name, base+strings.ReplaceAll(endpoint, "{uuid}", canaryUUID), documentRequest(canaryUUID, func(*model.Document) {})), base}
}

func documentRequest(id model.UUID, take func(*model.Document)) request {
	return request{id: id, accept: func(body []byte) error {
		if body == nil {
			return nil
		}
		document, err := model.ParseDocument(body)
		if err != nil {
			return fmt.Errorf("the answer cannot be read: %w", err)
		}
		take(document)
		return nil
	}}
}

// Get returns nil for a 404. It waits out an outage, so an error means that this document fails, or that ctx has ended.
func (d *Documents) Get(ctx context.Context, caller Caller, id model.UUID) (document *model.Document, err error) {
	err = d.call(ctx, caller, documentRequest(id, func(read *model.Document) { document = read }))
	return document, err
}

// ErrNoSuchRoute means that the service answered 404 for a route that it should have.
var ErrNoSuchRoute = errors.New("answered 404; check the base URL")

// Check asks /__gtg once, and also fails during an outage that /__gtg does not admit.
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
	response, err := s.open(ctx, address, nil, "")
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

// listingStall is how long the list of all documents may go without a line. The whole list may take hours.
const listingStall = 5 * time.Minute

// List visits every UUID in the document store. It tries once, and fails if the list is cut off.
func (d *Documents) List(ctx context.Context, transactionID string, visit func(model.UUID) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(listingStall, cancel)
	defer stalled.Stop()
	response, err := d.open(ctx, d.base+"/content/__ids", nil, transactionID)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return ErrNoSuchRoute
	} else if response.StatusCode != http.StatusOK {
		return &statusError{status: response.StatusCode}
	}
	lines := bufio.NewScanner(response.Body)
	for number := 1; lines.Scan(); number++ {
		stalled.Reset(listingStall)
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		line, err := rawjson.ParseObject(lines.Bytes())
		if err != nil {
			return fmt.Errorf("line %d is cut off, or is not JSON: %w", number, err)
		}
		if id, ok := model.ParseUUID(line.Text("uuid")); !ok {
			d.log.Warnf("Line %d of the document store's list has no UUID", number)
		} else if err := visit(id); err != nil {
			return err
		}
	}
	return lines.Err()
}
