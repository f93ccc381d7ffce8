package fronts

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"post-publication-combiner/model/story/markup"
	"post-publication-combiner/outputs/search"
)

const defaultBackfill = 10

var (
	editions  = markup.Set("uk us au europe international")
	operators = regexp.MustCompile(`(^|[\s)])(OR|NOT)[\s(]`)
)

// contentQuery is a backfill's or a snap's query.
type contentQuery struct {
	search.Query
	size int
	// caveats say where its results may differ from those that the Content API would give.
	caveats []string
}

// parseQuery reads search?…, or <tag or section>?…. It refuses a query that could only be answered with other stories than it asks for.
func parseQuery(text string) (q contentQuery, err error) {
	if strings.TrimSpace(text) == "" {
		return q, errors.New("it is empty")
	}
	path, parameters, _ := strings.Cut(text, "?")
	values := search.ParseValues(parameters)
	q.caveats, err = checkParameters(values)
	if err != nil {
		return q, err
	}
	q.Query, err = search.ParseQuery(values, search.Newest)
	if err != nil {
		return q, err
	}
	unescaped, _ := url.PathUnescape(path) // A stray % is text.
	path = strings.Trim(cmp.Or(unescaped, path), "/ ")
	if path != "" && !strings.EqualFold(path, "search") {
		q.Query = within(q.Query, path)
	}
	given := cmp.Or(strings.TrimSpace(values.Get("page-size")), strconv.Itoa(defaultBackfill))
	q.size, err = strconv.Atoi(given)
	if err != nil || q.size < 0 {
		return q, fmt.Errorf("page-size: %.40q is not a whole number", given)
	}
	return q, nil
}

// within limits a query to a path's tag or section. uk/business also means the section business, and a+b means the stories with both.
func within(query search.Query, path string) search.Query {
	const mostCombined = 8
	for _, name := range strings.SplitN(path, "+", mostCombined) {
		edition, section, found := strings.Cut(name, "/")
		if found && editions[strings.ToLower(edition)] {
			query = query.Within(name, section)
		} else {
			query = query.Within(name)
		}
	}
	return query
}

func checkParameters(values url.Values) (caveats []string, err error) {
	unmet := search.CheckParameters(values)
	switch {
	case unmet.Refused != nil:
		return nil, unmet.Refused
	case values.Has("page") && strings.TrimSpace(values.Get("page")) != "1":
		return nil, errors.New("page cannot be chosen, since a backfill takes the first results that are not on the front")
	case operators.MatchString(strings.Join(values["q"], " ")):
		return nil, errors.New("q has OR or NOT, and here a story must have every word")
	}
	for _, name := range unmet.Additions {
		caveats = append(caveats, name+" is not supported, so there are only the query's own results")
	}
	for _, name := range unmet.Unknown {
		caveats = append(caveats, fmt.Sprintf("the parameter %.40q is not known, and is ignored", name))
	}
	return caveats, nil
}
