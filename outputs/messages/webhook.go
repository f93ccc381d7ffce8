package messages

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/tracing"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
)

const (
	// sendTimeout is the shortest timeout that the Standard Webhooks specification recommends.
	sendTimeout = 15 * time.Second
	// maxRetryAfter is the longest pause that a receiver can ask for.
	maxRetryAfter = 5 * time.Minute
	minKeyBytes   = 16
	// maxHeaderBytes is the longest header of a message that is passed on. A receiver might refuse a longer one at every try.
	maxHeaderBytes = 1 << 10
)

const secretHint = "make one with: echo whsec_$(openssl rand -base64 32)"

// signer signs requests with each secret of WEBHOOK_SECRET. There are two secrets while the secret is being changed.
type signer []*standardwebhooks.Webhook

func (s *signer) set(text string) error {
	*s = nil
	for i, secret := range entriesOf(text) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(key) < minKeyBytes {
			return fmt.Errorf("secret %d is not whsec_ followed by at least %d bytes in base64; %s", i+1, minKeyBytes, secretHint)
		}
		webhook, err := standardwebhooks.NewWebhookRaw(key)
		if err != nil {
			return err
		}
		*s = append(*s, webhook)
	}
	return nil
}

func (s signer) sign(header http.Header, id string, body []byte) error {
	now := time.Now()
	signatures := make([]string, len(s))
	for i, webhook := range s {
		signature, err := webhook.Sign(id, now, body)
		if err != nil {
			return err
		}
		signatures[i] = signature
	}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return nil
}

// receiver is one address of WEBHOOK_URLS.
type receiver struct {
	address string
	signer  signer
	client  *http.Client
}

func newReceiver(address string, signer signer, transport http.RoundTripper) *receiver {
	followNone := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &receiver{address, signer, &http.Client{Transport: transport, Timeout: sendTimeout, CheckRedirect: followNone}}
}

// Name returns the address's host and a digest of the whole address, since the rest of an address often holds a secret.
func (r *receiver) Name() string {
	address, _ := url.Parse(r.address) // The setting has checked it.
	return fmt.Sprintf("webhook:%s:%08x", address.Host, uint32(xxhash.Sum64String(r.address)))
}

// Apply posts a message to the receiver, and fails unless the receiver takes it.
func (r *receiver) Apply(ctx context.Context, message *output.Message, memory *budget.Lease) (output.Change, error) {
	request, err := r.requestFor(ctx, message)
	if err != nil {
		return nil, withoutAddress(err)
	}
	memory.Release()
	response, err := r.client.Do(request)
	if err != nil {
		return nil, withoutAddress(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // Reading to the end keeps the connection.
	return nil, refusalOf(response)
}

// requestFor returns a signed request that shares its memory with the message. Every retry of one change has the same webhook-id.
func (r *receiver) requestFor(ctx context.Context, message *output.Message) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.address, nil)
	if err != nil {
		return nil, err
	}
	parts := eventOf(message)
	// The transport calls GetBody again where the receiver has closed an idle connection.
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(new(slices.Clone(parts))), nil }
	request.Body, _ = request.GetBody() // It cannot fail.
	body := slices.Concat(parts...)
	request.ContentLength = int64(len(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "post-publication-combiner")
	for _, name := range []string{model.HeaderRequestID, tracing.Header} {
		if value := message.Headers.Get(name); value != "" && len(value) <= maxHeaderBytes {
			request.Header.Set(name, value)
		}
	}
	return request, r.signer.sign(request.Header, fmt.Sprintf("msg_%s_%d", message.UUID, message.Row.Change), body)
}

// eventOf returns the parts of a request's body.
func eventOf(message *output.Message) net.Buffers {
	kind := "document.changed"
	if message.Deleted {
		kind = "document.removed"
	}
	changed := time.UnixMicro(message.Row.Change).UTC().Format("2006-01-02T15:04:05.000000Z")
	return net.Buffers{fmt.Appendf(nil, `{"type":%q,"timestamp":%q,"data":`, kind, changed), message.Body, []byte("}")}
}

// withoutAddress rewords an error of the HTTP client, which quotes the receiver's address and so any secret in it.
func withoutAddress(err error) error {
	failure, ok := errors.AsType[*url.Error](err)
	switch {
	case !ok:
		return err
	case failure.Timeout():
		return fmt.Errorf("the receiver did not answer within %v", sendTimeout)
	}
	return fmt.Errorf("the receiver cannot be reached: %w", failure.Err)
}

// refusalOf returns the error that an answer stands for, with any Retry-After. It is nil where the receiver has taken the message.
func refusalOf(response *http.Response) error {
	status := response.StatusCode
	if status >= http.StatusOK && status < http.StatusMultipleChoices {
		return nil
	}
	refusal := fmt.Errorf("the receiver answered %d %s", status, http.StatusText(status))
	if status < http.StatusBadRequest {
		return fmt.Errorf("%w, and no redirect is followed", refusal)
	}
	asked := strings.TrimSpace(response.Header.Get("Retry-After"))
	var pause time.Duration
	if seconds, err := strconv.ParseUint(asked, 10, 31); err == nil {
		pause = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(asked); err == nil {
		pause = time.Until(at)
	}
	if pause <= 0 {
		return refusal
	}
	return output.Postponed{Cause: refusal, Until: time.Now().Add(min(pause, maxRetryAfter))}
}
