package search

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Order is a value of order-by.
type Order string

// The orders. Relevance without any words is Newest.
const (
	Relevance Order = "relevance"
	Newest    Order = "newest"
	Oldest    Order = "oldest"
)

// A query's words past these limits are ignored.
const (
	maxQueryBytes = 2048
	maxQueryWords = 32
)

// fillers are not required of a document, unless the query has no other words.
var fillers = strings.Fields("a an and are as at be by for from in is it of on or that the to was with")

// Query is a search without its page.
type Query struct {
	Order Order

	stems   []string
	filters []condition
	period  period
	orderBy dateKind
}

// ParseValues reads a query string as people write it: a stray % or ; is text, and names may be in any letter case.
// Blank values are left out.
func ParseValues(text string) url.Values {
	values := url.Values{}
	for pair := range strings.SplitSeq(text, "&") {
		name, value, _ := strings.Cut(pair, "=")
		value = unescape(value)
		if strings.TrimSpace(value) != "" {
			values.Add(strings.ToLower(strings.TrimSpace(unescape(name))), value)
		}
	}
	return values
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return strings.ReplaceAll(text, "+", " ")
}

// ParseQuery reads q, type, tag, section, order-by and the parameters of dates. Its errors name the parameter.
func ParseQuery(values url.Values, byDefault Order) (Query, error) {
	query := Query{Order: cmp.Or(Order(strings.ToLower(strings.TrimSpace(values.Get("order-by")))), byDefault)}
	if !slices.Contains([]Order{Relevance, Newest, Oldest}, query.Order) {
		return Query{}, fmt.Errorf("order-by: %.40q is not relevance, newest or oldest", query.Order)
	}
	var err error
	query.period, query.orderBy, err = parseDates(values)
	if err != nil {
		return Query{}, err
	}
	query.stems = stemsOf(strings.Join(values["q"], " "))
	if values.Has("q") && query.stems == nil {
		query.filters = append(query.filters, hasTerm(everyDocument).negated()) // No document has such a word.
	}
	for _, filter := range []struct{ parameter, kind string }{{"tag", tagged}, {"section", inSection}, {"type", ofType}} {
		if !values.Has(filter.parameter) {
			continue
		}
		parsed, err := parseExpression(filter.kind, strings.Join(values[filter.parameter], ","))
		if err != nil {
			return Query{}, fmt.Errorf("%s: %w", filter.parameter, err)
		}
		query.filters = append(query.filters, parsed)
	}
	return query, nil
}

func stemsOf(text string) (stems []string) {
	all := slices.Collect(words(text[:min(len(text), maxQueryBytes)]))
	if len(text) > maxQueryBytes && len(all) > 1 {
		all = all[:len(all)-1] // It may have been cut in two.
	}
	isFiller := func(word string) bool { return slices.Contains(fillers, word) }
	meant := slices.DeleteFunc(slices.Clone(all), isFiller)
	if len(meant) == 0 {
		meant = all
	}
	for _, word := range meant {
		if !slices.Contains(stems, stem(word)) && len(stems) < maxQueryWords {
			stems = append(stems, stem(word))
		}
	}
	return stems
}

// Within keeps the query to documents that have a name as a tag or as their section, or that are in one of some other sections.
func (q Query) Within(name string, sections ...string) Query {
	either := []condition{hasTerm(label(tagged, name)), hasTerm(label(inSection, name))}
	for _, section := range sections {
		either = append(either, hasTerm(label(inSection, section)))
	}
	q.filters = append(slices.Clip(q.filters), join(anyOf, either...))
	return q
}

func (q Query) condition() condition { return q.with(q.stemsIn(allOf, "")) }

func (q Query) with(parts ...condition) condition { return join(allOf, append(parts, q.filters...)...) }

func (q Query) stemsIn(operator operator, place string) condition {
	parts := make([]condition, len(q.stems))
	for i, s := range q.stems {
		parts[i] = hasTerm(place + s)
	}
	return join(operator, parts...)
}

// tiers are ever wider sets of the query's matches, the best first and all of them last. Ranking by sets that the
// index holds costs a page of results, where scoring would cost every match.
func (q Query) tiers() []condition {
	var tiers []condition
	if q.Order == Relevance && q.stems != nil {
		tiers = append(tiers, q.with(q.stemsIn(allOf, inTitle)))
		if len(q.stems) > 1 {
			tiers = append(tiers, q.with(q.stemsIn(anyOf, inTitle), q.stemsIn(allOf, "")))
		}
		tiers = append(tiers, q.with(q.stemsIn(allOf, prominent)))
	}
	return append(tiers, q.condition())
}
