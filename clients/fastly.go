package clients

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Fastly purges URLs of one host.
type Fastly struct {
	client      *http.Client
	prefix, key string
}

// Fastly returns a client of the API at an address.
func (p *Pool) Fastly(address, host, key string) *Fastly {
	client := &http.Client{
		Transport: p.client.Transport, Timeout: min(p.timeout, 10*time.Second),
		// A redirect would carry the key to wherever it leads.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Fastly{client, strings.TrimRight(address, "/") + "/purge/" + host, key}
}

// Purge tries once. A soft purge lets the CDN serve the old answer while it fetches the new one.
func (f *Fastly) Purge(ctx context.Context, path string, soft bool) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.prefix+(&url.URL{Path: path}).EscapedPath(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Fastly-Key", f.key)
	if soft {
		request.Header.Set("Fastly-Soft-Purge", "1")
	}
	response, err := f.client.Do(request)
	if err != nil {
		return err
	}
	discard(response)
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNotFound {
		return fmt.Errorf("purging %s: Fastly %w", path, &statusError{status: response.StatusCode})
	}
	return nil
}
