package demo

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/internal/ops"
	"post-publication-combiner/internal/output"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/model"
)

const (
	// patience only matters when something is broken, or on a very busy machine.
	patience = time.Minute
	poll     = 25 * time.Millisecond
)

// await asks until the answer is yes.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	for end := time.Now().Add(patience); time.Now().Before(end); {
		if yes, err := done(); yes || err != nil {
			return err
		}
		if !wait.Sleep(ctx, poll) {
			return ctx.Err()
		}
	}
	return fmt.Errorf("waited %v for %s", patience, what)
}

// api calls the running service with the demo's key.
type api struct{ url, key string }

func (a api) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("X-Api-Key", a.key)
	request.Close = true // An idle connection would only be in the way of the stop.
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, bytes.TrimSpace(answer))
	}
	return answer, err
}

func get[T any](ctx context.Context, a api, path string) (value T, err error) {
	body, err := a.call(ctx, http.MethodGet, path, nil)
	if err == nil {
		err = json.Unmarshal(body, &value)
	}
	return value, err
}

// settle waits until every output has caught up, and the health checks have seen the start through.
func (a api) settle(ctx context.Context) error {
	return await(ctx, "the outputs to catch up", func() (bool, error) {
		status, err := get[ops.Status](ctx, a, "/admin/status")
		return status.Health.OK && status.KafkaError == "" && status.DatabaseError == "" &&
			!slices.ContainsFunc(status.Lags, func(lag ops.Lag) bool { return lag.Records > 0 }) &&
			!slices.ContainsFunc(status.Outputs, func(output output.Status) bool { return output.Backlog > 0 }), err
	})
}

// owner is "" where no document goes by a name.
func (a api) owner(ctx context.Context, name string) model.UUID {
	explanation, _ := get[ops.Explanation](ctx, a, "/admin/documents/"+url.PathEscape(name)) // Any failure but a 404 shows in outcome.
	return explanation.UUID
}

// outcome waits until the service has dealt with an event and, where that made a message, until pages has read it.
func (a api) outcome(ctx context.Context, id model.UUID, transactionID string) (entry store.Entry, pages output.State, err error) {
	err = await(ctx, "the service to take the event", func() (bool, error) {
		explanation, err := get[ops.Explanation](ctx, a, "/admin/documents/"+string(id))
		event := slices.IndexFunc(explanation.Events, func(e store.Entry) bool { return e.TransactionID == transactionID })
		output := slices.IndexFunc(explanation.Outputs, func(s output.State) bool { return s.Output == "pages" })
		if event < 0 || output < 0 {
			return false, err
		}
		entry, pages = explanation.Events[event], explanation.Outputs[output]
		return pages.Version >= entry.Version, nil
	})
	return entry, pages, err
}
