package story

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story/markup"
)

var picturePaths = strings.Fields(`image mainImage leadImages details.image featuredImage fields.thumbnail fields.secureThumbnail
	binaryUrl`)

// pictureOf finds the main picture, where the document gives an address and not only a UUID.
func pictureOf(m members) Picture {
	for _, path := range picturePaths {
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
		URL: cmp.Or(m.line("url", "binaryUrl", "externalBinaryUrl", "src"), bestSource(m.object("sources")), m.line("source")),
		Alt: m.line("alt", "alt_text", "description"), Caption: m.plain("caption"), Credit: creditOf(m),
	}
	if !m.has("url") {
		picture.Caption = cmp.Or(picture.Caption, m.line("title"))
	}
	if !markup.IsAddress(picture.URL) {
		return Picture{}
	}
	return picture
}

// creditOf names a photographer with their agency, as the Guardian's recipes give them.
func creditOf(m members) string {
	if credit := given(m.line("credit", "copyright.notice")); credit != "" || !m.has("url") {
		return cmp.Or(credit, given(m.line("photographer")))
	}
	photographer, agency := given(m.line("photographer")), given(m.line("source"))
	switch {
	case markup.IsAddress(agency):
		return photographer
	case strings.Contains(agency, photographer):
		return agency
	}
	return joined("/", photographer, agency)
}

// given returns a text, or "" if it is a word that a publishing tool writes in place of a missing value.
func given(text string) string {
	if slices.Contains([]string{"false", "null", "undefined"}, text) {
		return ""
	}
	return text
}

// bestSource picks from GOV.UK's sizes of one picture, which are named by their widths, as s960 is, or by their screens.
func bestSource(sources members) (address string) {
	screens := map[string]int{"desktop": wantedWidth, "desktop_2x": 2 * wantedWidth, "tablet_2x": 1500, "tablet": 750, "mobile_2x": 700}
	nearest := math.MaxInt
	for _, source := range sources.Object {
		name, candidate := rawjson.Text(source.Name), markup.Line(textOf(source.Value, maxLineBytes))
		distance := distanceFromWanted(cmp.Or(screens[name], number(strings.TrimPrefix(name, "s"))))
		if markup.IsAddress(candidate) && distance < nearest {
			address, nearest = candidate, distance
		}
	}
	return address
}

// wantedWidth is what a column needs on a dense screen.
const wantedWidth = 1200

func distanceFromWanted(width int) int { return max(width-wantedWidth, wantedWidth-width) }

// leadImage prefers the FT's standard crop to the square and the wide one.
func leadImage(m members) members {
	for _, image := range m.objects("leadImages") {
		if strings.EqualFold(image.line("type"), "standard") {
			return image
		}
	}
	return m.first("leadImages")
}

// widest returns the first member of an FT image set that is not for small screens only, or else the first member.
func widest(images []members) (chosen members) {
	for _, image := range images {
		if chosen.Object == nil || chosen.has("maxDisplayWidth") && !image.has("maxDisplayWidth") {
			chosen = image
		}
	}
	return chosen
}
