package web

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// ETagOf is the strong ETag of a stored body, with its quotes.
func ETagOf(body []byte) string { return `"` + strconv.FormatUint(xxhash.Sum64(body), 36) + `"` }

// PreconditionsHold tests a change's If-Match and If-None-Match against the stored body, which is nil where there is none.
func PreconditionsHold(r *http.Request, stored []byte) bool {
	current := ETagOf(stored)
	matches := func(header string) bool {
		for tag := range strings.SplitSeq(strings.Join(r.Header.Values(header), ","), ",") {
			// A proxy that compresses makes a tag weak, and people leave out its quotes.
			tag = strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`)
			if stored != nil && (tag == "*" || `"`+tag+`"` == current) {
				return true
			}
		}
		return false
	}
	return (r.Header.Values("If-Match") == nil || matches("If-Match")) && !matches("If-None-Match")
}
