package fronts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/maypok86/otter/v2"
)

// snapEmbed is what a snap shows in a frame: the page at URL, or HTML that came from there.
type snapEmbed struct {
	Type string `json:"type"`
	URL  string `json:"url"`
	HTML string `json:"html,omitempty"`
}

// jsonSnap is the type whose snapUri gives {"html": …}, which no frame can show by itself.
const jsonSnap = "json.html"

const (
	maxEmbedBytes = 512 << 10
	// embedPatience is all that one pressing waits for embeds, and embedLife how long an answer or a failure is kept.
	embedPatience = 2 * time.Second
	embedLife     = 30 * time.Second
)

// embedOf gives a snap's embed, and why it has none or an old one. It gives neither for a plain link.
func (p *press) embedOf(ctx context.Context, t trail) (found *snapEmbed, problem string) {
	kind := strings.ToLower(text(t.Meta.SnapType))
	source, err := url.Parse(address(t.Meta.SnapURI))
	switch {
	case kind == "link":
		return nil, ""
	case text(t.Meta.SnapURI) == "" && t.Meta.AtomID != "":
		return nil, "an atom cannot be shown, since its content is only in the Content API"
	case text(t.Meta.SnapURI) == "":
		return nil, ""
	case err != nil || source.Host == "" || source.Scheme != "https" && source.Scheme != "http":
		return nil, "the snap's snapUri is not an http or https URL"
	}
	found = &snapEmbed{Type: kind, URL: address(t.Meta.SnapURI)}
	if kind != jsonSnap {
		return found, ""
	}
	found.HTML, err = p.embeddedHTML(ctx, found.URL)
	if err == nil {
		return found, ""
	}
	found.HTML = p.previous.embeddedHTML(found.URL)
	if found.HTML == "" {
		return nil, fmt.Sprint("snapUri cannot be fetched: ", err)
	}
	return found, fmt.Sprint("snapUri cannot be fetched, so its last content stays: ", err)
}

// embeddedHTML lets no other site hold up a removal.
func (p *press) embeddedHTML(ctx context.Context, address string) (string, error) {
	if p.urgent && p.previous.embeddedHTML(address) != "" {
		return p.previous.embeddedHTML(address), nil
	}
	patience := embedPatience - p.embedsTook
	if p.urgent {
		patience = 0
	}
	start := time.Now()
	html, err := p.embeds.get(ctx, address, patience)
	p.embedsTook += time.Since(start)
	p.embedsFailed = p.embedsFailed || err != nil
	return html, err
}

// embedFetcher gets the HTML of snaps, which many fronts may share.
type embedFetcher struct {
	client  *http.Client
	answers *otter.Cache[string, embedAnswer]
}

type embedAnswer struct {
	html string
	err  error
}

func newEmbedFetcher() *embedFetcher {
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error { return checkEmbedHost(address) }}
	return &embedFetcher{
		client: &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, DisableKeepAlives: true}},
		answers: otter.Must(&otter.Options[string, embedAnswer]{
			MaximumWeight: 8 * maxEmbedBytes, ExpiryCalculator: otter.ExpiryWriting[string, embedAnswer](embedLife),
			Weigher: func(address string, answer embedAnswer) uint32 { return uint32(len(address) + len(answer.html)) },
		}),
	}
}

// checkEmbedHost keeps an editor's address from leading to a cloud's metadata service, which has the service's credentials.
func checkEmbedHost(address string) error {
	peer, err := netip.ParseAddrPort(address)
	if err == nil && (peer.Addr().Unmap().IsLinkLocalUnicast() || netip.MustParsePrefix("fd00:ec2::/32").Contains(peer.Addr())) {
		return errors.New("it is a link-local address")
	}
	return err
}

func (f *embedFetcher) get(ctx context.Context, address string, patience time.Duration) (string, error) {
	answer, found := f.answers.GetIfPresent(address)
	if !found && patience <= 0 {
		return "", errors.New("there was no time for it in this pressing")
	} else if !found {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		answer.html, answer.err = f.fetch(ctx, address)
		f.answers.Set(address, answer)
	}
	return answer.html, answer.err
}

func (f *embedFetcher) fetch(ctx context.Context, address string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	response, err := f.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("it answered %d", response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxEmbedBytes+1))
	if err != nil {
		return "", err
	} else if len(body) > maxEmbedBytes {
		return "", fmt.Errorf("it is larger than %d bytes", maxEmbedBytes)
	}
	var answer struct {
		HTML string `json:"html"`
	}
	if json.Unmarshal(withoutBOM(body), &answer, lenient) != nil || answer.HTML == "" {
		return "", errors.New(`it is not JSON with a member "html"`)
	}
	return answer.HTML, nil
}
