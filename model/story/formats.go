package story

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// format is one publisher's way of writing a document. A reader embeds common, and overrides what differs.
// All but read and compose are called for each event, so they look only at the members that they need.
type format interface {
	recognises(m members) bool
	// identify returns the UUID of a document that has no "uuid" member.
	identify(m members) (model.UUID, error)
	names(m members) []string
	// path returns the format's own path as it was written, for a document that has no basePath.
	path(m members) string
	contentType(m members) string
	schemaName(m members) string
	// published is zero where the document does not say when it was published.
	published(m members) time.Time
	// hold reads the format's own marks of what is not public: see ReleaseByFormat.
	hold(m members, now time.Time) Hold
	// isComponent reports whether the document exists to be shown within other pages, as a picture does.
	isComponent(m members) bool
	// implied lists what the document depends on without declaring it.
	implied(m members, shown bool) []model.Group
	// read completes a story whose common fields have been set.
	read(s *Story)
	// compose writes the story's page.
	compose(c *composer)
}

// formats are tried in order. The last recognises any document.
var formats = []format{govuk{}, guardian{}, ft{}}

func formatOf(m members) format {
	return formats[slices.IndexFunc(formats, func(f format) bool { return f.recognises(m) })]
}

// Identify gives the document's UUID, or derives one from what its format calls it by. The error names the member.
func Identify(doc *model.Document) (model.UUID, error) {
	m := topOf(doc)
	if rawjson.IsNull(m.Get("uuid")) {
		return formatToIdentify(m).identify(m)
	}
	id, ok := model.ParseUUID(m.Text("uuid"))
	if !ok {
		return "", fmt.Errorf("uuid is not a UUID: %.80s", string(m.Get("uuid")))
	}
	return id, nil
}

// formatToIdentify is formatOf, except that a delete is recognised by a format's identifying member alone, since it may lack the other
// members. A path would not be enough, since the document may be identified by a code.
func formatToIdentify(m members) format {
	switch {
	case m.Get("deleted").Kind() != 't':
	case m.has("content_id"):
		return govuk{}
	case m.has("fields.internalComposerCode"):
		return guardian{}
	}
	return formatOf(m)
}

// UUIDOfPath returns the UUID of a document in this service's own format that was written without a uuid.
func UUIDOfPath(path string) model.UUID { return derivedUUID("basePath", path) }

// derivedUUID returns the UUID that a member's value stands for. UUIDs are stored and sent, so the derivation must not change.
func derivedUUID(member, name string) model.UUID {
	return model.UUID(uuid.NewSHA1(uuid.NameSpaceURL, []byte("urn:post-publication-combiner:"+member+":"+name)).String())
}

// Names lists, sorted, what else the document can be called by. Its UUID and /content/<uuid> go without saying.
func Names(doc *model.Document, id model.UUID) []string {
	m := topOf(doc).split("fields")
	names := append(formatOf(m).names(m), m.Text("id"), m.Text("webUrl"), m.code("fields.internalComposerCode"))
	for _, identifier := range m.objects("identifiers") {
		names = append(names, identifier.Text("identifierValue"))
	}
	for i, name := range names {
		names[i] = model.CleanName(name)
	}
	if writtenPath(m) != "" {
		path, _ := model.ParsePath(writtenPath(m)) // A path that cannot be served names nothing.
		names = append(names, path)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || name == string(id) })
	slices.Sort(names)
	return slices.Compact(names)
}

// Path is the clean path of the document's page: its own, else /content/<id>.
func Path(doc *model.Document, id model.UUID) (string, error) { return pathOf(topOf(doc), id) }

func pathOf(m members, id model.UUID) (string, error) {
	written := writtenPath(m)
	if written == "" {
		return "/content/" + string(id), nil
	}
	return model.ParsePath(written)
}

func writtenPath(m members) string {
	return cmp.Or(strings.TrimSpace(m.Text("basePath")), strings.TrimSpace(m.Text("base_path")), formatOf(m).path(m))
}

// Type returns the document's type in any format, or "".
func Type(doc *model.Document) string { return formatOf(topOf(doc)).contentType(topOf(doc)) }

// SchemaName names the document's backend schema.
func SchemaName(doc *model.Document) string {
	return cmp.Or(formatOf(topOf(doc)).schemaName(topOf(doc)), Type(doc))
}

// Title is one line of plain text, or "".
func Title(doc *model.Document) string { return titleOf(topOf(doc)) }

func titleOf(m members) string {
	if title := m.line("title"); title != "" {
		return title
	}
	return cmp.Or(m.plain("fields.headline"), m.line("webTitle", "headline")) // Only the Guardian's headline is HTML.
}

// Published is when the document was published, else last modified, else first published by the built-in store, else zero.
func Published(doc *model.Document) time.Time {
	if doc == nil {
		return time.Time{}
	}
	return cmp.Or(dateOf(topOf(doc)), doc.FirstPublished)
}

func dateOf(m members) time.Time {
	if at := formatOf(m).published(m); !at.IsZero() {
		return at
	}
	return m.time("lastModified", "public_updated_at", "updated_at")
}

// embedsGroup is the group for implied dependencies that belong to none of the publisher's groups.
const embedsGroup = "embeds"

// Declared lists what the document is built from: its declared references or those that paths find, and then those that its format implies.
// shown says whether any output shows dependencies. If none does, the FT's implied references are left out, and views stay as declared.
func Declared(doc *model.Document, paths []model.DependencyPath, shown bool) []model.Group {
	groups := doc.Declared(paths)
	declared := len(groups)
	if shown {
		askForRestrictions(groups)
	}
	for _, implied := range formatOf(topOf(doc)).implied(topOf(doc), shown) {
		named := func(g model.Group) bool { return g.Name == implied.Name }
		if slices.ContainsFunc(groups[:declared], named) { // A declared group stays as it is.
			implied.Name = embedsGroup
		}
		at := slices.IndexFunc(groups, named)
		if at >= 0 {
			groups[at].References = append(groups[at].References, implied.References...)
		} else if len(implied.References) > 0 {
			groups = append(groups, implied)
		}
	}
	return groups
}
