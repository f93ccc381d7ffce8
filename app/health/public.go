package health

import (
	"regexp"
	"slices"
	"strings"
)

// harmless matches the parts of a cause that can name no host, user or path. Whatever else a cause has is left out.
var harmless = regexp.MustCompile(
	`(?i)not checked yet|connection (refused|reset)|no such host|no answer within \w+|i/o timeout|deadline exceeded|answered \d{3}|` +
		`certificate|read-only|disk is full|disk I/O error|file too large|every document fails|nothing has moved for a minute|` +
		`\d+ events wait|catching up|changes are held|create the topic|purges? (is|are) failing`)

// ForThePublic returns the report without any detail that could name a host, for callers that have no key.
func (r Report) ForThePublic() Report {
	r.Checks = slices.Clone(r.Checks)
	for i := range r.Checks {
		check := &r.Checks[i]
		if !check.OK {
			causes := harmless.FindAllString(check.CheckOutput, -1)
			slices.Sort(causes)
			check.CheckOutput = strings.Join(append(slices.Compact(causes), "ask with a key for the whole cause"), "; ")
		}
	}
	return r
}
