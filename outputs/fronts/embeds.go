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
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/errgroup"
)

// snapEmbed is what a snap shows in a frame: the page at URL, or HTML that came from there.
type snapEmbed struct {
	Type string `json:"type"`
	URL  string `json:"url"`
	HTML string `json:"html,omitempty"`
	// Height is the height that the editor has set, in pixels. It holds until the frame reports its own.
	Height int `json:"height,omitzero"`
}

// jsonSnap is the type whose snapUri gives {"html": …}, which no frame can show by itself.
const jsonSnap = "json.html"

const (
	maxEmbedBytes = 512 << 10
	// embedTimeout is how long a pressing waits for its embeds, and embedTTL how long an answer or a failure is cached.
	embedTimeout = 2 * time.Second
	embedTTL     = 30 * time.Second
	// embedsAtOnce bounds the memory of one pressing's fetches.
	embedsAtOnce = 64
	// maxEmbedHeight is also the bound in embed.js.
	maxEmbedHeight = 4000
)

var (
	errEmbedGone = errors.New("it has gone")
	errEmbedLate = errors.New("there was no time for it in this pressing")
)

// embedSource returns a snap's embed without its HTML, or why it cannot have one. It returns neither for any other trail.
func embedSource(t trail) (found *snapEmbed, problem string) {
	kind := t.snapType()
	source, err := url.Parse(address(t.Meta.SnapURI))
	isWeb := err == nil && source.Host != "" && (source.Scheme == "https" || source.Scheme == "http")
	switch {
	case kind == "" || kind == "link" || kind == "latest":
		return nil, ""
	case text(t.Meta.SnapURI) == "" && t.Meta.AtomID != "":
		return nil, "an atom cannot be shown, since its content is only in the Content API"
	case text(t.Meta.SnapURI) == "":
		return nil, ""
	case !isWeb:
		return nil, "the snap's snapUri is not an http or https URL"
	}
	height, _ := strconv.Atoi(strings.TrimSuffix(strings.Trim(string(t.Meta.SnapHeight), `" `), "px")) // Any other height is none.
	return &snapEmbed{Type: kind, URL: address(t.Meta.SnapURI), Height: min(max(height, 0), maxEmbedHeight)}, ""
}

// embedOf returns a snap's embed, and the reason if the embed is missing or outdated.
func (p *press) embedOf(t trail) (found *snapEmbed, problem string) {
	found, problem = embedSource(t)
	if found == nil || found.Type != jsonSnap {
		return found, problem
	}
	answer := p.fetched[found.URL]
	if answer.err == nil {
		found.HTML = answer.html
		return found, ""
	}
	p.embedsFailed = true
	found.HTML = p.previous.embeddedHTML(found.URL)
	if found.HTML == "" || errors.Is(answer.err, errEmbedGone) {
		return nil, fmt.Sprint("snapUri cannot be fetched: ", answer.err)
	}
	return found, fmt.Sprint("snapUri cannot be fetched, so its last content stays: ", answer.err)
}

// fetchEmbeds fetches all of the front's embeds concurrently, so that a source which hangs keeps no other embed off the front. A pressing
// that a removal waits for uses only cached answers.
func (p *press) fetchEmbeds(ctx context.Context) {
	var sources []string
	for _, c := range p.collections {
		_, shown := c.trails(p.stage)
		for _, t := range slices.Concat(shown.trails, c.live.trails) { // A backfill takes the live trails at either stage.
			if t.snapType() != jsonSnap {
				continue
			}
			if embed, _ := embedSource(t); embed != nil {
				sources = append(sources, embed.URL)
			}
		}
	}
	sources = slices.Compact(slices.Sorted(slices.Values(sources)))
	answers := make([]embedAnswer, len(sources))
	start := time.Now()
	var fetches errgroup.Group
	fetches.SetLimit(embedsAtOnce)
	for i, source := range sources {
		fetches.Go(func() error {
			answers[i] = p.embeds.get(ctx, source, !p.urgent && time.Since(start) < embedTimeout)
			return nil
		})
	}
	_ = fetches.Wait() // Each failure is in its answer.
	p.fetched = make(map[string]embedAnswer, len(sources))
	for i, source := range sources {
		p.fetched[source] = answers[i]
	}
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
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, DisableKeepAlives: true}
	return &embedFetcher{
		client: &http.Client{Transport: transport, Timeout: embedTimeout},
		answers: otter.Must(&otter.Options[string, embedAnswer]{
			MaximumWeight: 8 * maxEmbedBytes, ExpiryCalculator: otter.ExpiryWriting[string, embedAnswer](embedTTL),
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

// get returns a source's cached answer. If there is none, it fetches the source if mayAsk is set.
func (f *embedFetcher) get(ctx context.Context, address string, mayAsk bool) embedAnswer {
	answer, found := f.answers.GetIfPresent(address)
	if found {
		return answer
	} else if !mayAsk {
		return embedAnswer{err: errEmbedLate}
	}
	answer.html, answer.err = f.fetch(ctx, address)
	f.answers.Set(address, answer)
	return answer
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
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound, http.StatusGone, http.StatusUnavailableForLegalReasons:
		return "", fmt.Errorf("%w: it answered %d", errEmbedGone, response.StatusCode)
	default:
		return "", fmt.Errorf("it answered %d", response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxEmbedBytes+1))
	if err != nil {
		return "", err
	} else if len(body) > maxEmbedBytes {
		return "", fmt.Errorf("it is larger than %d bytes", maxEmbedBytes)
	}
	var answer struct {
		HTML *string `json:"html"`
	}
	if json.Unmarshal(withoutBOM(body), &answer, lenient) != nil || answer.HTML == nil {
		return "", errors.New(`it is not JSON with a member "html"`)
	} else if strings.TrimSpace(*answer.HTML) == "" {
		return "", fmt.Errorf("%w: its html is empty", errEmbedGone)
	}
	return *answer.HTML, nil
}
