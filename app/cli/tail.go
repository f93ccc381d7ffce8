package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/urfave/cli/v3"

	"post-publication-combiner/internal/wait"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/outputs/messages"
)

// tailWait is how long the service may hold a request that has nothing to answer with.
const tailWait = 25 * time.Second

func tailCommand() *cli.Command {
	return calling(&cli.Command{
		Name: "tail", Usage: "print each new message as a line of JSON, until interrupted",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "from-start", Aliases: []string{"fromStart"}, Usage: "print every document's current message first"},
			&cli.StringSliceFlag{Name: "type", Usage: "print only documents of this type, and their deletes"},
		},
	}, tail)
}

// tail prints the feed until ctx ends. It fails if its first request does, and after that waits out any outage of the service.
func tail(ctx context.Context, c client) error {
	query := url.Values{"after": {"now"}, "limit": {"1000"}, "type": c.StringSlice("type")}
	if c.Bool("from-start") {
		query.Set("after", "")
	}
	pause, isAway := wait.NewBackoff(), false
	warnIncomplete := sync.OnceFunc(func() {
		fmt.Fprintln(c.Root().ErrWriter, "The feed is incomplete: it may lack documents from before it was switched on.")
	})
	for ctx.Err() == nil {
		page, err := c.readFeed(ctx, query)
		hasBegun := query.Has("wait")
		switch {
		case ctx.Err() != nil:
		case err == nil:
			if err := c.printMessages(page.Messages); err != nil {
				return err
			}
			if page.Incomplete && c.Bool("from-start") {
				warnIncomplete()
			}
			query.Set("after", page.Cursor)
			query.Set("wait", tailWait.String())
			pause.Reset()
			isAway = false
		case !hasBegun || !isOutage(err):
			return explainFeedError(err)
		default:
			if !isAway {
				fmt.Fprintf(c.Root().ErrWriter, "Waiting for the service: %v\n", err)
			}
			isAway = true
			pause.Sleep(ctx)
		}
	}
	return nil
}

func (c client) readFeed(ctx context.Context, query url.Values) (page messages.Page, err error) {
	ctx, cancel := context.WithTimeout(ctx, tailWait+requestTimeout)
	defer cancel()
	err = c.stream(ctx, http.MethodGet, messages.Route+"?"+query.Encode(), nil, func(answer io.Reader) error {
		return json.UnmarshalRead(answer, &page, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	})
	return page, err
}

// printMessages prints each message on one line, without the line ends that a publisher's own JSON may have.
func (c client) printMessages(all []jsontext.Value) error {
	for _, message := range all {
		if err := message.Compact(); err != nil {
			return err
		}
		if _, err := c.out.Write(append(message, '\n')); err != nil {
			return err
		}
	}
	return nil
}

func isOutage(err error) bool {
	refusal, answered := errors.AsType[*web.Error](err)
	return !answered || refusal.Status >= http.StatusInternalServerError || refusal.Status == http.StatusTooManyRequests
}

func explainFeedError(err error) error {
	refusal, answered := errors.AsType[*web.Error](err)
	switch {
	case answered && refusal.Status == http.StatusNotFound:
		return errors.New("the service has no change feed; add messages to its OUTPUTS")
	case answered && refusal.Status == http.StatusGone:
		return errors.New("the service's database has been restored or replaced; run tail again with --from-start")
	}
	return err
}
