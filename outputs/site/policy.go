package site

import (
	"bytes"
	"html"
	"slices"
	"strings"
)

// Policy is the default Content-Security-Policy of public HTML. No script runs, even one that got past a sanitiser.
// A route sends Frame.Policy, which honours SITE_CSP.
const Policy = "default-src 'none'; style-src 'self' 'unsafe-inline'; font-src 'self'; img-src http: https: data:; " +
	"media-src http: https:; form-action 'self'; base-uri 'none'; frame-ancestors 'self'"

// Policy is SITE_CSP as it was written, or else the default with some further directives that one page needs.
func (f Frame) Policy(further ...string) string {
	if f.OwnPolicy != "" {
		return f.OwnPolicy
	}
	return strings.Join(append([]string{Policy}, further...), "; ")
}

// headerOnly are the directives that a document cannot state for itself.
var headerOnly = []string{"frame-ancestors", "report-uri", "sandbox"}

// WithPolicy writes the policy into a document's head, for a file that is served with no header of ours.
func (f Frame) WithPolicy(document []byte) []byte {
	directives := slices.DeleteFunc(strings.Split(f.Policy(), ";"), func(directive string) bool {
		name, _, _ := strings.Cut(strings.TrimSpace(directive), " ")
		return slices.Contains(headerOnly, strings.ToLower(name))
	})
	const head = "<head>"
	meta := `<meta http-equiv="Content-Security-Policy" content="` + html.EscapeString(strings.Join(directives, ";")) + `">`
	return bytes.Replace(document, []byte(head), []byte(head+meta), 1)
}
