package search

import (
	"fmt"
	"net/url"
	"strings"
)

// naming is how the names in a filter are read.
type naming int

const (
	// byIDs takes a tag or a section by its id alone.
	byIDs naming = iota
	// byShownNames also accepts the names that pages show for tags and sections.
	byShownNames
	// byWholeNames is byShownNames, with each value as one name and no expression.
	byWholeNames
)

// filters gives the condition that a name stands for, by the parameter that it is given in.
var filters = []struct {
	parameter string
	meaning   func(name string, names naming) condition
}{
	{"tag", func(name string, names naming) condition { return idOrShownName(tagged, name, names) }},
	{"section", func(name string, names naming) condition { return idOrShownName(inSection, name, names) }},
	{"type", func(name string, _ naming) condition { return typeNamed(name) }},
	{"lang", func(name string, _ naming) condition { return languageNamed(name) }},
	{"organisation", func(name string, _ naming) condition { return hasTerm(label(fromOrganisation, name)) }},
}

func idOrShownName(kind, name string, names naming) condition {
	if names == byIDs {
		return hasTerm(label(kind, name))
	}
	return join(anyOf, hasTerm(label(kind, name)), hasTerm(label(shownAs+kind, name)))
}

// typeNamed takes "Press release" for press_release, and "live blog" for liveblog.
func typeNamed(name string) condition {
	spellings := []condition{hasTerm(label(ofType, name))}
	if words := strings.Fields(name); len(words) > 1 {
		for _, between := range []string{"_", "-", ""} {
			spellings = append(spellings, hasTerm(label(ofType, strings.Join(words, between))))
		}
	}
	return join(anyOf, spellings...)
}

// languageNamed takes a story that states no language for English, as its page does.
func languageNamed(name string) condition {
	name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
	if name == "en" || name == "english" {
		return hasTerm(notEnglish).negated()
	}
	return hasTerm(label(inLanguage, name))
}

func parseFilters(values url.Values, names naming) (conditions []condition, err error) {
	for _, filter := range filters {
		if !values.Has(filter.parameter) {
			continue
		}
		text := strings.Join(values[filter.parameter], ",")
		meaning := func(name string) condition { return filter.meaning(name, names) }
		if names == byWholeNames {
			conditions = append(conditions, meaning(text))
			continue
		}
		parsed, err := parseExpression(text, meaning)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", filter.parameter, err)
		}
		if strings.Contains(text, ", ") { // It may be one name, such as "Department for Culture, Media and Sport".
			parsed = join(anyOf, parsed, meaning(text))
		}
		conditions = append(conditions, parsed)
	}
	return conditions, nil
}
