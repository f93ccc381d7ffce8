package content

import (
	"net/http"
	"slices"
	"strings"

	"post-publication-combiner/internal/web"
)

// Request holds the transaction id and the preconditions of a change.
type Request struct {
	TransactionID string
	// IfMatch and IfNoneMatch are HTTP's headers, or "". They are about one document.
	IfMatch, IfNoneMatch string
}

// IfStill makes the request depend on the ETag that its document had when it was read. An ETag of "" means that the document did not exist.
func (r Request) IfStill(etag string) Request {
	r.IfMatch = etag
	if etag == "" {
		r.IfNoneMatch = "*"
	}
	return r
}

func (r Request) conditional() bool { return r.IfMatch != "" || r.IfNoneMatch != "" }

// check tests the request's preconditions for a write or a delete.
//
// If-Match accepts the ETag of the edition that is replaced. It also accepts another edition's ETag if no work can be lost: when nothing is
// replaced, or when a later waiting edition is published or scheduled. A delete of all editions accepts any edition's ETag.
func (r Request) check(d *document, e entry) error {
	accepted := d.editions()
	replaced, err := d.edition(e.replaces())
	if err == nil && e.replaces() != AnyEdition {
		accepted = slices.DeleteFunc(accepted, func(other Revision) bool {
			isLaterAndWaits := other.waits() && other.Modified.After(replaced.Modified)
			promotesLater := e.exists() && e.State != Draft && isLaterAndWaits
			return !other.isSameWrite(replaced) && !promotesLater
		})
	}
	return r.checkTags(d, accepted, func(edition Revision, tag string) bool {
		write, _, _ := strings.Cut(tag, annotationsInTag)
		return write == edition.writeTag()
	})
}

// replaces returns the edition that an entry writes or deletes.
func (e entry) replaces() Edition {
	if e.State == Deleted {
		return e.only
	}
	return e.Edition()
}

// checkAnnotations tests the conditions for a write of annotations. If-Match takes any edition's whole ETag.
func (r Request) checkAnnotations(d *document) error {
	return r.checkTags(d, d.editions(), func(edition Revision, tag string) bool { return `"`+tag+`"` == edition.ETag() })
}

func (r Request) checkTags(d *document, accepted []Revision, isTagOf func(edition Revision, tag string) bool) error {
	matches := func(editions []Revision, header string) bool {
		for tag := range strings.SplitSeq(header, ",") {
			// A compressing proxy makes a tag weak, and a shell strips it of its quotes.
			bare := strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`)
			if slices.ContainsFunc(editions, func(edition Revision) bool { return bare == "*" || isTagOf(edition, bare) }) {
				return true
			}
		}
		return false
	}
	_, missing := d.edition(AnyEdition)
	switch {
	case r.IfMatch != "" && missing != nil:
		return web.Errorf(http.StatusPreconditionFailed, "If-Match fails: %v", missing)
	case r.IfMatch != "" && !matches(accepted, r.IfMatch):
		return web.Errorf(http.StatusPreconditionFailed, "%s has changed since it was read; the ETag of its %s edition is now %s",
			d.id, accepted[0].Edition(), accepted[0].ETag())
	case matches(d.editions(), r.IfNoneMatch):
		return web.Errorf(http.StatusPreconditionFailed, "If-None-Match fails: %s is there now", d.id)
	}
	return nil
}
