package site

import (
	"context"
	"html"
	"net/url"
	"slices"
	"strings"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/outputs/output"
)

// MirrorKind writes one of the mirror's files. The key is the file's path within the mirror, such as /pages/help/index.html.
const MirrorKind queue.Kind = "file:site"

// Mirror is the output that can keep the site as static files. Its methods do nothing while that is turned off. removed is set if readers
// may no longer see what they saw before.
type Mirror interface {
	// MarkFront has a front's file written again, in the transaction that notes a new pressed file.
	MarkFront(tx sqldb.Querier, path string, removed bool)
	// MarkSections has the files that list the fronts written again.
	MarkSections(tx sqldb.Querier, removed bool)
}

// MirrorOf returns the mirror, or one that does nothing. Call it only once all outputs are open.
func MirrorOf(env *output.Env) Mirror {
	if mirror := Chosen[Mirror](env); mirror != nil {
		return mirror
	}
	return noMirror{}
}

type noMirror struct{}

func (noMirror) MarkFront(sqldb.Querier, string, bool) {}
func (noMirror) MarkSections(sqldb.Querier, bool)      {}

// MirroredFronts is what the mirror needs of the fronts.
type MirroredFronts interface {
	Fronts
	// CopyFront is ServeFront for the mirror.
	CopyFront(ctx context.Context, frame Frame, path string, memory *budget.Lease) (Copy, error)
	// Paths lists the fronts that readers can see. Home returns the path of the front that is the home page.
	Paths(ctx context.Context) ([]string, error)
	Home() string
	// Fingerprint returns a text that changes whenever a pressed file would be rendered differently.
	Fingerprint() string
}

// Copy is a page for the mirror. Body is nil if there is no such page.
type Copy struct {
	Body []byte
	// Provisional is set if the page leaves out something that may come back without a further mark.
	Provisional bool
}

// Chosen finds the chosen output that has a role, and is nil where none has. It may be called once all outputs are open.
func Chosen[Role any](env *output.Env) (found Role) {
	for _, o := range env.Outputs() {
		if candidate, ok := o.(Role); ok {
			return candidate
		}
	}
	return found
}

// ForMirror is the frame without search and feeds, and without the masthead's links to paths that the mirror lacks.
func (f Frame) ForMirror(lacks func(path string) bool) Frame {
	f.Search = false
	f.Links = slices.DeleteFunc(slices.Clone(f.Links), func(link Link) bool { return f.leadsTo(link.URL, lacks) })
	return f
}

// leadsTo reports whether an address is on this site, and has an unescaped path that passes a test.
func (a Addresses) leadsTo(address string, test func(path string) bool) bool {
	address = strings.TrimPrefix(address, a.Origin)
	if !strings.HasPrefix(address, "/") || strings.HasPrefix(address, "//") {
		return false
	}
	path, err := url.PathUnescape(address[:strings.IndexAny(address+"?", "?#")])
	return err == nil && test(path)
}

// Unlink takes the address from each link to a path that the mirror lacks, such as a topic's. The link's text stays.
func (a Addresses) Unlink(document []byte, lacks func(path string) bool) []byte {
	const attribute = ` href="`
	out := make([]byte, 0, len(document))
	for rest := string(document); ; {
		before, after, found := strings.Cut(rest, attribute)
		out = append(out, before...)
		address, following, closed := strings.Cut(after, `"`)
		if !found {
			return out
		}
		isInTag := strings.LastIndexByte(before, '<') > strings.LastIndexByte(before, '>')
		if isInTag && closed && a.leadsTo(html.UnescapeString(address), lacks) {
			rest = following
		} else {
			out = append(out, attribute...)
			rest = after
		}
	}
}
