package search

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"post-publication-combiner/model/story/markup"
)

// The Content API's parameters, grouped by how this service treats them.
var (
	honoured = markup.Set("q tag section type lang organisation order-by order-date use-date from-date to-date page page-size")
	// harmless parameters choose what is said about each result, or which editors' picks go with the results.
	harmless = markup.Set(`edition format api-key callback show-fields show-tags show-elements show-blocks show-references show-rights
		show-section show-atoms show-stats show-alias-paths show-channels show-schemaorg`)
	// narrowing parameters choose stories by something that the index does not hold.
	narrowing = markup.Set(`ids paths reference reference-type rights production-office star-rating query-fields membership-access
		contains-element commentable content-set min-wordcount max-wordcount filename channel`)
	// byPopularity parameters ask for the most read stories in place of the results.
	byPopularity = markup.Set("show-most-viewed show-most-popular hide-recent-content")
	// adding parameters put further stories beside the results.
	adding = markup.Set("show-editors-picks show-related show-story-package show-deeply-read")
)

// Unmet is what a query's parameters ask for and the index cannot give.
type Unmet struct {
	// Refused is set if the index could only answer with other stories than were asked for.
	Refused error
	// Additions ask for stories beside the results. Unknown may be misspelt filters. Both are sorted names.
	Additions, Unknown []string
}

// CheckParameters reports the parameters that the index cannot honour. It ignores a switch that is off, and tracking parameters.
func CheckParameters(values url.Values) (unmet Unmet) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switchedOff := strings.EqualFold(strings.TrimSpace(values.Get(name)), "false")
		isGOVUKFilter := strings.HasPrefix(name, "filter_") || strings.HasPrefix(name, "reject_")
		switch {
		case narrowing[name] || isGOVUKFilter:
			unmet.Refused = cmp.Or(unmet.Refused, fmt.Errorf("%.40s chooses stories in a way that this service cannot", name))
		case honoured[name] || harmless[name] || isTracking(name):
		case switchedOff && (byPopularity[name] || strings.HasPrefix(name, "show-")):
		case byPopularity[name]:
			unmet.Refused = fmt.Errorf("%s asks for the most viewed stories, and this service does not count readers", name)
		case adding[name]:
			unmet.Additions = append(unmet.Additions, name)
		default:
			unmet.Unknown = append(unmet.Unknown, fmt.Sprintf("%.40s", name))
		}
	}
	return unmet
}

func (u Unmet) unknownError() error {
	if u.Unknown == nil {
		return nil
	}
	return fmt.Errorf("the parameter %q is not known; these are: %s", u.Unknown[0], strings.Join(slices.Sorted(maps.Keys(honoured)), ", "))
}

// isTracking reports whether a parameter is one that other sites add to a link, or that a client adds to get past a cache.
func isTracking(name string) bool {
	isCampaign := strings.HasPrefix(name, "utm_") || strings.HasPrefix(name, "mc_") || name == "cmp"
	return isCampaign || strings.HasSuffix(name, "clid") || strings.HasPrefix(name, "_")
}
