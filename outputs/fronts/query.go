package fronts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"post-publication-combiner/model/story/markup"
	"post-publication-combiner/outputs/search"
)

const defaultBackfill = 10

// The Content API's parameters, by what becomes of them here.
var (
	honoured = markup.Set("q tag section type order-by order-date use-date from-date to-date page-size")
	// harmless ones choose what is said of each result, or which editors' picks go with the results.
	harmless = markup.Set(`edition format api-key callback show-fields show-tags show-elements show-blocks show-references show-rights
		show-section show-atoms show-stats show-alias-paths show-channels show-schemaorg`)
	// narrowing ones choose stories by what the index does not hold.
	narrowing = markup.Set(`ids paths reference reference-type rights production-office lang star-rating query-fields membership-access
		contains-element commentable content-set min-wordcount max-wordcount filename channel page`)
	// byPopularity ones ask for what is most read, in place of the results.
	byPopularity = markup.Set("show-most-viewed show-most-popular hide-recent-content")
	// adding ones put further stories beside the results.
	adding = markup.Set("show-editors-picks show-related show-story-package show-deeply-read")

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

// parseQuery reads search?…, or <tag or section>?…. It refuses one that could only be answered with other stories than it asks for.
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

// within takes uk/business for the section business too, and a+b for the stories with both.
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
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(values))) {
		value := strings.ToLower(strings.TrimSpace(values.Get(name)))
		switchedOff := value == "false" && !narrowing[name] || name == "page" && value == "1"
		switch {
		case honoured[name] || harmless[name] || switchedOff:
		case byPopularity[name]:
			return nil, fmt.Errorf("%s asks for the most viewed stories, and this service does not count readers", name)
		case narrowing[name]:
			return nil, fmt.Errorf("%s chooses stories in a way that this service cannot", name)
		case adding[name]:
			caveats = append(caveats, name+" is not supported, so there are only the query's own results")
		default:
			caveats = append(caveats, fmt.Sprintf("the parameter %.40q is not known, and is ignored", name))
		}
	}
	words := strings.Join(values["q"], " ")
	if operators.MatchString(words) {
		return nil, errors.New("q has OR or NOT, and here a story must have every word")
	} else if strings.Contains(words, `"`) {
		caveats = append(caveats, "q has a phrase, whose words are looked for one by one")
	}
	return caveats, nil
}
