package story

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/model"
)

// govuk reads an item of GOV.UK's Publishing API or content store.
type govuk struct{ common }

func (govuk) recognises(m members) bool {
	return m.Get("schema_name").Kind() == '"' || m.Get("document_type").Kind() == '"'
}

func (govuk) identify(m members) (model.UUID, error) {
	if m.has("content_id") {
		id, ok := model.ParseUUID(m.Text("content_id"))
		if !ok {
			return "", fmt.Errorf("content_id is not a UUID: %.80s", string(m.Get("content_id")))
		}
		return inLocale(id, localeOf(m)), nil
	} else if m.line("base_path") == "" {
		return "", errors.New("content_id is missing, and so are uuid and base_path")
	}
	path, err := model.ParsePath(m.Text("base_path"))
	if err != nil {
		return "", fmt.Errorf("base_path: %w", err)
	}
	return inLocale(derivedUUID("base_path", path), localeOf(m)), nil
}

func localeOf(m members) string { return cmp.Or(strings.ToLower(m.line("locale")), "en") }

// inLocale makes each translation a document of its own.
func inLocale(id model.UUID, locale string) model.UUID {
	if locale == "en" {
		return id
	}
	return derivedUUID("locale", locale+":"+string(id))
}

// names returns the content_id for the English document only, since its translations share that id.
func (govuk) names(m members) []string {
	if localeOf(m) != "en" {
		return nil
	}
	return []string{strings.ToLower(m.Text("content_id"))}
}

func (g govuk) contentType(m members) string {
	return cmp.Or(g.common.contentType(m), m.Text("document_type"), m.Text("schema_name"))
}

func (govuk) schemaName(m members) string { return m.Text("schema_name") }

// published prefers the date that GOV.UK's own pages show. first_published_at is often the day on which an older page was imported.
func (g govuk) published(m members) time.Time {
	at := m.time("details.first_public_at", "first_published_at")
	if at.IsZero() {
		return g.common.published(m)
	}
	return at
}

func (govuk) hold(m members, now time.Time) Hold {
	switch {
	case strings.EqualFold(m.line("publication_state"), "draft"):
		return draftHold
	case limitsAccess(m.object("access_limited")):
		return limitedHold
	}
	return scheduled(now, markAt(m, "publish_time"), markAt(m, "publishing_scheduled_at"))
}

func limitsAccess(limits members) bool { return limits.has("users") || limits.has("organisations") }

// isComponent is true of content blocks, and of any item without a path, such as a role.
// External content has no path, but is there to be found.
func (govuk) isComponent(m members) bool {
	schema := m.line("schema_name", "document_type")
	return strings.HasPrefix(schema, "content_block") || writtenPath(m) == "" && schema != "external_content"
}

// leadImageOf picks from details.images. An image without a type is there for the body to embed.
func leadImageOf(images []members) members {
	for _, kind := range []string{"lead", "header", "main", "hero"} {
		if at := slices.IndexFunc(images, func(image members) bool { return strings.EqualFold(image.line("type"), kind) }); at >= 0 {
			return images[at]
		}
	}
	return members{}
}

// standInStatus returns the status of a redirect, a gone item or a vanished item, and 0 for any other document.
func standInStatus(m members) int {
	switch strings.ToLower(m.line("schema_name", "document_type")) {
	case "redirect":
		return StatusRedirect
	case "gone":
		return StatusGone
	case "vanish", "substitute":
		return StatusVanished
	}
	if m.has("redirectTo") {
		return StatusRedirect
	}
	return 0
}

func (govuk) read(s *Story) {
	m := s.members
	s.Standfirst = cmp.Or(m.line("standfirst"), plain(m.text("description", "summary")))
	s.picture = cmp.Or(s.picture, describedPicture(leadImageOf(m.objects("details.images"))))
	for _, written := range slices.Concat(m.objects("redirects"), m.objects("routes")) {
		route := Route{Path: written.line("path"), Destination: written.line("destination")}
		route.Prefix = strings.EqualFold(written.line("type"), "prefix")
		mode := strings.ToLower(written.line("segments_mode"))
		route.Preserve = mode == "preserve" || mode == "" && route.Prefix
		s.Routes = append(s.Routes, route)
	}
}
