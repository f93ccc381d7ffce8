package story

import (
	"cmp"
	"regexp"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"

	"post-publication-combiner/model/story/markup"
)

var (
	languageTag = regexp.MustCompile(`^[a-zA-Z]{2,3}(-[a-zA-Z0-9]{2,8}){0,3}$`)
	// ownLocales are GOV.UK's codes that are not the standard's, or that leave out the script.
	ownLocales  = map[string]string{"dr": "fa-AF", "pa-pk": "pa-Arab-PK"}
	rightToLeft = markup.Set("Arab Hebr Thaa Syrc Nkoo Adlm")
)

// languageOf is "" for a locale that is no language tag.
func languageOf(locale string) string {
	if locale == "" {
		return ""
	}
	locale = strings.ReplaceAll(locale, "_", "-")
	return cmp.Or(ownLocales[strings.ToLower(locale)], languageTag.FindString(locale))
}

// Direction is "rtl" for a language that is written from right to left, and "" for any other.
func Direction(tag string) string {
	if tag == "" || tag == "en" {
		return ""
	}
	script, _ := language.Make(tag).Script()
	if rightToLeft[script.String()] {
		return "rtl"
	}
	return ""
}

// LanguageName is what a language's own speakers call it.
func LanguageName(tag string) string { return cmp.Or(display.Self.Name(language.Make(tag)), tag) }
