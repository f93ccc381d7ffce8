package messages

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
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
	// sendTimeout is the shortest that the Standard Webhooks specification recommends.
	sendTimeout = 15 * time.Second
	// maxRetryAfter is the longest pause that a receiver can ask for.
	maxRetryAfter = 5 * time.Minute
	minKeyBytes   = 16
)

// signer has one secret, or the old and the new while it is being changed.
type signer []*standardwebhooks.Webhook

func (s *signer) set(text string) error {
	*s = nil
	for i, secret := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
		if err != nil || len(key) < minKeyBytes {
			return fmt.Errorf(
				"secret %d is not whsec_ followed by at least %d bytes in base64; make one with: echo whsec_$(openssl rand -base64 32)",
				i+1, minKeyBytes)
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

// Name has only the host in the clear, since the rest of an address often holds a secret.
func (r *receiver) Name() string {
	address, _ := url.Parse(r.address) // The setting has checked it.
	return fmt.Sprintf("webhook:%s:%08x", address.Host, uint32(xxhash.Sum64String(r.address)))
}

// Apply sends a message. A retry of one change has the same id.
func (r *receiver) Apply(ctx context.Context, message *output.Message, _ *budget.Lease) (output.Change, error) {
	body := eventOf(message)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.address, bytes.NewReader(body))
	if err != nil {
		return nil, withoutAddress(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "post-publication-combiner")
	for _, name := range []string{model.HeaderRequestID, tracing.Header} {
		if value := message.Headers.Get(name); value != "" {
			request.Header.Set(name, value)
		}
	}
	if err := r.signer.sign(request.Header, fmt.Sprintf("msg_%s_%d", message.UUID, message.Row.Change), body); err != nil {
		return nil, err
	}
	response, err := r.client.Do(request)
	if err != nil {
		return nil, withoutAddress(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // Reading to the end keeps the connection.
	return nil, refusalOf(response)
}

func eventOf(message *output.Message) []byte {
	kind := "document.changed"
	if message.Deleted {
		kind = "document.removed"
	}
	changed := time.UnixMicro(message.Row.Change).UTC().Format("2006-01-02T15:04:05.000000Z")
	event := fmt.Appendf(make([]byte, 0, len(message.Body)+100), `{"type":%q,"timestamp":%q,"data":`, kind, changed)
	return append(append(event, message.Body...), '}')
}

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

// refusalOf is nil where the receiver has taken the message.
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
