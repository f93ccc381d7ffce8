// Package cli has the operator's commands. Each calls the routes of a running service,
// and imports other packages only for the types of its answers.
package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/go-json-experiment/json"
	"github.com/urfave/cli/v3"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

const (
	pollInterval   = 250 * time.Millisecond
	requestTimeout = 30 * time.Second
)

// All lists the commands.
func All(database Database) []*cli.Command {
	return []*cli.Command{
		statusCommand(), explainCommand(), publishCommand(), tailCommand(), takedownCommand(), drainCommand(), reindexCommand(),
		auditCommand(), backupCommand(database), restoreCommand(database), restoreSnapshotCommand(), exportCommand(),
	}
}

// client is one run of a command.
type client struct {
	*cli.Command
	out io.Writer
}

// calling adds the flags that locate the service to a command, and makes the command check its arguments and call run.
func calling(command *cli.Command, run func(context.Context, client) error) *cli.Command {
	command.Flags = append(command.Flags,
		&cli.StringFlag{Name: "url", Value: "http://localhost:8080", Usage: "address of any replica", Sources: cli.EnvVars("COMBINER_URL")},
		&cli.StringFlag{Name: "apiKey", Usage: "the secret of a key in API_KEYS", Sources: cli.EnvVars("COMBINER_API_KEY")})
	command.Action = func(ctx context.Context, command *cli.Command) error {
		if command.NArg() != len(strings.Fields(command.ArgsUsage)) {
			return fmt.Errorf("%s takes %s", command.Name, cmp.Or(command.ArgsUsage, "no arguments"))
		}
		return run(ctx, client{command, command.Root().Writer})
	}
	return command
}

// printf prints to the command's output. It flattens string arguments, so that a publisher's text cannot send
// control codes to the terminal.
func (c client) printf(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = model.OneLine(text)
		}
	}
	fmt.Fprintf(c.out, format, args...)
}

// call sends a request and returns the response's body. It returns a *web.Error for an error status.
func (c client) call(ctx context.Context, method, path string, body []byte) (answer []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err = c.stream(ctx, method, path, bytes.NewReader(body), func(from io.Reader) (err error) {
		answer, err = io.ReadAll(from)
		return err
	})
	return answer, err
}

// stream is call for bodies of any size, with no time limit.
func (c client) stream(ctx context.Context, method, path string, body io.Reader, take func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(strings.TrimSpace(c.String("url")), "/")+path, body)
	if err != nil {
		return errors.New("--url is not a URL, such as http://localhost:8080")
	}
	request.Header.Set("X-Api-Key", strings.TrimSpace(c.String("apiKey")))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultTransport.RoundTrip(request) // A redirect would carry the key elsewhere.
	if err != nil {
		return fmt.Errorf("cannot reach the service at --url: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return take(response.Body)
	}
	refusal := &web.Error{Status: response.StatusCode}
	_ = json.UnmarshalRead(response.Body, refusal) // A proxy's answer has no message.
	if response.StatusCode == http.StatusUnauthorized {
		refusal.Message = "--apiKey is missing, or is not the secret of a key in API_KEYS"
	}
	refusal.Message = model.OneLine(response.Status + ": " + refusal.Message)
	return refusal
}

func ask[T any](ctx context.Context, c client, method, path string, body []byte) (answer T, err error) {
	data, err := c.call(ctx, method, path, body)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(data, &answer); err != nil {
		return answer, fmt.Errorf("the answer to %s is not this service's: %w", path, err)
	}
	return answer, nil
}

func encode[T any](request T) []byte {
	body, _ := json.Marshal(request, jsontext.AllowInvalidUTF8(true)) // No request has a type that can fail.
	return body
}

// named returns a route's path: prefix, and then the command's NAME argument.
func (c client) named(prefix string) string { return prefix + url.PathEscape(c.Args().First()) }
