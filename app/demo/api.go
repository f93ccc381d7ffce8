package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/outputs/output"
)

const (
	// stepTimeout bounds each wait of the demo. It is reached only when something is broken, or on a very busy machine.
	stepTimeout = time.Minute
	poll        = 25 * time.Millisecond
)

// await polls done until it reports true or fails.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	for end := time.Now().Add(stepTimeout); time.Now().Before(end); {
		if yes, err := done(); yes || err != nil {
			return err
		}
		if !wait.Sleep(ctx, poll) {
			return ctx.Err()
		}
	}
	return fmt.Errorf("waited %v for %s", stepTimeout, what)
}

// api calls the running service with the demo's key.
type api struct{ url, key string }

func (a api) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	answer, err := a.stream(ctx, method, path, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	return answer, nil
}

// stream sends a request and returns the response's body. It returns a *web.Error for an error status.
func (a api) stream(ctx context.Context, method, path string, body io.Reader) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.url+path, body)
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
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return answer, err
	}
	refusal := &web.Error{Status: response.StatusCode, Message: response.Status}
	_ = json.Unmarshal(answer, refusal) // A probe's answer has no message.
	return nil, refusal
}

func get[T any](ctx context.Context, a api, path string) (value T, err error) {
	body, err := a.call(ctx, http.MethodGet, path, nil)
	if err == nil {
		err = json.Unmarshal(body, &value)
	}
	return value, err
}

// settle waits until every output has caught up, and the health checks have seen the start through.
// Its timeout starts again for as long as messages come.
func (d *demo) settle(ctx context.Context) error {
	// Work may move from the database to Kafka between the two being read, so one quiet answer is not enough.
	quiet := 0
	var receivers []output.Status
	for quiet < 2 {
		printed := d.ticker.count()
		err := await(ctx, "the outputs to catch up", func() (bool, error) {
			status, err := get[ops.Status](ctx, d.api, "/admin/status")
			receivers = status.Receivers()
			quiet++
			if !isQuiet(status) {
				quiet = 0
			}
			return quiet == 2 || d.ticker.count() > printed, err
		})
		if err != nil {
			return errors.Join(err, failuresOf(receivers))
		}
	}
	return nil
}

func failuresOf(receivers []output.Status) (failures error) {
	for _, receiver := range receivers {
		if receiver.LastError != "" {
			failures = errors.Join(failures, errors.New(receiver.Output+": "+receiver.LastError))
		}
	}
	return failures
}

func isQuiet(status ops.Status) bool {
	hasLag := slices.ContainsFunc(status.Lags, func(lag ops.Lag) bool { return lag.Records > 0 })
	hasJobs := slices.ContainsFunc(status.Pending, func(jobs queue.Backlog) bool { return !store.IsPrecaution(jobs.Kind) })
	hasBacklog := slices.ContainsFunc(status.Outputs, func(output output.Status) bool { return output.Backlog > 0 })
	hasWork := hasLag || hasJobs || hasBacklog
	return status.IsHealthy() && !hasWork
}
