package story

import (
	"errors"
	"time"

	"post-publication-combiner/model"
)

// common implements the default of each method of format. A format embeds it, and overrides what differs.
type common struct{}

func (common) identify(m members) (model.UUID, error) {
	id, ok := model.TrailingUUID(m.Text("id"))
	if !ok {
		return "", errors.New("uuid is missing, and id does not end in a UUID")
	}
	return id, nil
}

func (common) names(members) []string { return nil }

func (common) path(members) string { return "" }

// contentType gives a type that is not a string as its JSON, so that no list of types accepts it by mistake.
func (common) contentType(m members) string { return (&model.Document{Object: m.Object}).Type() }

func (common) schemaName(members) string { return "" }

func (common) published(m members) time.Time {
	return m.time("publishedDate", "webPublicationDate", "first_published_at", "firstPublishedDate")
}

func (common) hold(members, time.Time) Hold { return Hold{} }

func (common) isComponent(members) bool { return false }

func (common) implied(members, bool) []model.Group { return nil }
