package story

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story/markup"
)

// common is what a format has unless its reader says otherwise.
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
func (common) contentType(m members) string {
	value := m.Get("type")
	if rawjson.IsNull(value) || value.Kind() == '"' {
		return rawjson.Text(value)
	}
	return string(value)
}

func (common) schemaName(members) string { return "" }

func (common) published(m members) time.Time {
	return m.time("publishedDate", "webPublicationDate", "first_published_at", "firstPublishedDate", "lastModified", "public_updated_at")
}

func (common) hold(members, time.Time) Hold { return Hold{} }

func (common) isComponent(members) bool { return false }

func (common) implied(members, bool) []model.Group { return nil }

// pictureOf finds the main picture, where the document gives an address and not only a UUID.
func pictureOf(m members) Picture {
	for _, path := range []string{"image", "mainImage", "leadImages", "details.image", "featuredImage", "fields.thumbnail", "fields.secureThumbnail", "binaryUrl"} {
		value := m.at(path)
		var picture Picture
		switch _, isReference := model.TrailingUUID(rawjson.Text(value)); {
		case value == nil:
		case path == "binaryUrl":
			picture = describedPicture(m)
		case path == "leadImages":
			picture = describedPicture(leadImage(m).object("image"))
		case value.Kind() == '{':
			picture = describedPicture(membersOf(value))
		case !isReference:
			picture.URL = m.line(path)
		}
		if markup.IsAddress(picture.URL) {
			return picture
		}
	}
	return Picture{}
}

// describedPicture reads an object that stands for a picture, or for a set of them.
func describedPicture(m members) Picture {
	if m.has("members") && !m.has("url") {
		picture := describedPicture(members{Object: widest(m.objects("members")).Without("members")})
		picture.Alt = cmp.Or(picture.Alt, m.line("description"))
		return picture
	}
	picture := Picture{
		URL: m.line("url", "binaryUrl", "externalBinaryUrl", "src", "source", "sources.desktop"), Alt: m.line("alt", "alt_text", "description"),
		Caption: m.line("caption"), Credit: m.line("credit", "copyright.notice", "photographer"),
	}
	if !m.has("url") {
		picture.Caption = cmp.Or(picture.Caption, m.line("title"))
	}
	if !markup.IsAddress(picture.URL) {
		return Picture{}
	}
	return picture
}

// leadImage prefers the FT's standard crop to the square and the wide one.
func leadImage(m members) members {
	for _, image := range m.objects("leadImages") {
		if strings.EqualFold(image.line("type"), "standard") {
			return image
		}
	}
	return m.first("leadImages")
}

// widest passes over the members of an FT image set that are for small screens only.
func widest(images []members) (chosen members) {
	for _, image := range images {
		if chosen.Object == nil || chosen.has("maxDisplayWidth") && !image.has("maxDisplayWidth") {
			chosen = image
		}
	}
	return chosen
}
