package site

import "net/http"

// These functions are for callers that have no Frame at hand, and so send the default policy whatever SITE_CSP says.

// ServeHTML is Frame.ServeHTML under the default policy.
func ServeHTML(w http.ResponseWriter, r *http.Request, cacheControl string, document []byte) error {
	return Frame{}.ServeHTML(w, r, cacheControl, document)
}

// Refuse is Frame.Refuse under the default policy.
func Refuse(w http.ResponseWriter, status int, body []byte) error {
	return Frame{}.Refuse(w, status, body)
}
