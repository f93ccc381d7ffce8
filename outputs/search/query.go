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

// Query is a search without its page.
type Query struct {
	Order Order

	wording
	filters []condition
	period  period
	orderBy dateKind
	// spare is how many of the loose words a story may lack.
	spare int
	// among has the positions of the stories that have the phrases and are within the period, once those are known.
	among []int64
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

// ParseQuery reads q, the filters, order-by and the parameters of dates. Its errors name the parameter.
func ParseQuery(values url.Values, byDefault Order) (Query, error) {
	return parseQuery(values, byDefault, byIDs)
}

func parseQuery(values url.Values, byDefault Order, names naming) (query Query, err error) {
	query.Order = cmp.Or(Order(strings.ToLower(strings.TrimSpace(values.Get("order-by")))), byDefault)
	if !slices.Contains([]Order{Relevance, Newest, Oldest}, query.Order) {
		return Query{}, fmt.Errorf("order-by: %.40q is not relevance, newest or oldest", query.Order)
	}
	query.period, query.orderBy, err = parseDates(values)
	if err != nil {
		return Query{}, err
	}
	query.filters, err = parseFilters(values, names)
	if err != nil {
		return Query{}, err
	}
	query.wording = parseWording(strings.Join(values["q"], " "))
	if values.Has("q") && query.isEmpty() {
		query.filters = append(query.filters, hasTerm(everyDocument).negated()) // No document has such a word.
	}
	return query, nil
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

func (q Query) condition() condition { return q.with(q.wordsIn("", q.spare)) }

func (q Query) with(parts ...condition) condition { return join(allOf, append(parts, q.filters...)...) }

// tiers are sets of the query's matches, the best first and all of them last. Ranking by sets that the
// index holds costs a page of results, where scoring would cost every match.
func (q Query) tiers() (tiers []condition) {
	if q.Order != Relevance || q.isEmpty() {
		return []condition{q.condition()}
	}
	for spare := range q.spare + 1 {
		anywhere := q.wordsIn("", spare)
		tiers = append(tiers, q.with(q.wordsIn(inTitle, spare)))
		if len(q.loose)+len(q.quoted)-spare > 1 {
			tiers = append(tiers, q.with(q.anyWordIn(inTitle), anywhere))
		}
		tiers = append(tiers, q.with(q.wordsIn(prominent, spare)), q.with(anywhere))
	}
	return tiers
}
