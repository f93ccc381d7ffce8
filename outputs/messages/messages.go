// Package messages gives the table of current messages to programs that are not on Kafka: as a change feed that they
// read with a cursor (feed.go), and as webhooks (webhook.go).
package messages

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
)

// Route is the path of the change feed.
const Route = "/admin/messages"

// Output is the change feed and the webhooks.
type Output struct {
	addresses []string
	signer    signer

	env       *output.Env
	receivers []output.Receiver
	transport *http.Transport
}

// New returns the output, which OUTPUTS calls messages.
func New() *Output { return new(Output) }

// Describe implements output.Output.
func (o *Output) Describe() output.Description {
	return output.Description{
		Name: "messages", Implied: len(o.addresses) > 0, ServesTable: true, Receivers: o.receivers,
		Settings: []config.Setting{{
			Flag: "webhookURLs", Env: "WEBHOOK_URLS", Value: config.Value{List: true, Set: o.addAddresses},
			Usage: "addresses that are sent each document's current message; it switches on the output messages",
		}, {
			Flag: "webhookSecret", Env: "WEBHOOK_SECRET", Value: config.Value{Set: o.signer.set},
			Usage: "whsec_ and a key in base64, which signs the webhooks; give two while it is being changed",
		}},
	}
}

// entriesOf splits a setting at commas, spaces and line ends.
func entriesOf(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func (o *Output) addAddresses(text string) error {
	for i, entry := range entriesOf(text) {
		var address string
		if err := config.HTTP(&address).Set(entry); err != nil {
			return fmt.Errorf("address %d: %w; within an address, write a comma as %%2C and a space as %%20", i+1, err)
		}
		if !slices.Contains(o.addresses, address) {
			o.addresses = append(o.addresses, address)
		}
	}
	return nil
}

// Open implements output.Output.
func (o *Output) Open(env *output.Env, routes web.Routes) error {
	if len(o.addresses) > 0 && len(o.signer) == 0 {
		return errors.New("WEBHOOK_URLS needs WEBHOOK_SECRET; " + secretHint)
	}
	o.env = env
	o.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute, ForceAttemptHTTP2: true,
	}
	for _, address := range o.addresses {
		o.receivers = append(o.receivers, newReceiver(address, o.signer, o.transport))
	}
	routes(http.MethodGet, Route, o.whenCurrent(o.serveFeed))
	routes(http.MethodGet, Route+"/*", o.whenCurrent(o.serveOne))
	return nil
}

// whenCurrent refuses requests while the database catches up after a restore, since the table may then hold text that was removed
// after the backup was made.
func (o *Output) whenCurrent(handler web.Handler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := o.env.AwaitServing(r.Context()); err != nil {
			return err
		}
		return handler(w, r)
	}
}

// Run implements output.Output. It only closes the connections at the end, since package output runs the jobs that call the receivers.
func (o *Output) Run(ctx context.Context) error {
	<-ctx.Done()
	o.transport.CloseIdleConnections()
	return nil
}

// Explain implements output.Output.
func (o *Output) Explain(ctx context.Context, id model.UUID) (string, error) {
	row, err := o.env.Messages.Row(ctx, id)
	switch {
	case row.Change == 0:
		return "not in the feed", err
	case row.Deleted:
		return "the feed has its delete", err
	case row.Partial:
		return "in the feed, without its internalContent until it is sent again", err
	}
	return "in the feed", err
}

// Backlog implements output.Output. The feed has a row as soon as the table does.
func (*Output) Backlog(context.Context) (int, error) { return 0, nil }

func (o *Output) serveOne(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	id, err := o.env.Store.Resolve(ctx, web.Param(r, "*"))
	if err != nil {
		return err
	}
	row, err := o.env.Messages.Row(ctx, id)
	if err != nil {
		return err
	}
	memory := o.env.Budget.SendingLease()
	defer memory.Release()
	const copies = 2 // The answer may be compressed.
	if err := memory.Grow(ctx, copies*row.Size); err != nil {
		return err
	}
	message, err := o.env.Messages.Load(ctx, id)
	if err != nil {
		return err
	}
	if message == nil {
		return web.Errorf(http.StatusNotFound, "the feed has no message of %s", id)
	}
	return web.Resource{ContentType: "application/json", CacheControl: web.CacheUnpurged, Body: message.Body}.Serve(w, r)
}
