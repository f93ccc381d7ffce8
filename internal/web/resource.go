package web

import (
	"bytes"
	"cmp"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/gzip"
)

// Resource is a public answer. It is served with an ETag, compressed, and to HEAD and conditional requests.
type Resource struct {
	ContentType, CacheControl string
	// Policy is sent as Content-Security-Policy, and Modified as Last-Modified, unless they are zero.
	Policy   string
	Modified time.Time
	Body     []byte
	// Status is the status of an error page, which is always sent whole. It is 0 for any other resource.
	Status int
}

// minGzipBytes is where compressing starts to save more than its header costs.
const minGzipBytes = 256

// Serve answers a request. It returns nil, so that a Handler can end with it.
func (res Resource) Serve(w http.ResponseWriter, r *http.Request) error {
	return res.Encode(AcceptsGzip(r)).Serve(w, r)
}

// Encoded is a Resource that is ready to be sent, either with gzip or without. It never changes, so requests may share it.
type Encoded struct {
	header   http.Header
	modified time.Time
	body     []byte
	// whole has the additional headers of an answer that is sent whole. For a range or a conditional request, http.ServeContent sets
	// them.
	whole   http.Header
	gzipped bool
	status  int
}

// Encode hashes and compresses the body, so that the result can be served many times.
func (res Resource) Encode(acceptsGzip bool) *Encoded {
	e := &Encoded{status: res.Status, modified: res.Modified, body: res.Body, whole: http.Header{"Accept-Ranges": {"bytes"}}}
	tag := strconv.FormatUint(xxhash.Sum64(res.Body), 36)
	if acceptsGzip && len(res.Body) >= minGzipBytes {
		e.gzipped = true
		e.body = compress(res.Body)
		e.whole.Set("Content-Encoding", "gzip")
		tag += "-gzip"
	}
	e.whole.Set("Content-Length", strconv.Itoa(len(e.body)))
	if !res.Modified.IsZero() {
		e.whole.Set("Last-Modified", res.Modified.UTC().Format(http.TimeFormat))
	}
	e.header = http.Header{
		"Content-Type": {res.ContentType}, "Cache-Control": {cmp.Or(res.CacheControl, CacheNever)},
		"Etag": {`"` + tag + `"`}, "Vary": {"Accept-Encoding"},
	}
	if res.Policy != "" {
		e.header.Set("Content-Security-Policy", res.Policy)
	}
	return e
}

// Size is how many bytes the body takes in memory.
func (e *Encoded) Size() int { return cap(e.body) }

// Serve answers a request. It returns nil, so that a Handler can end with it.
func (e *Encoded) Serve(w http.ResponseWriter, r *http.Request) error {
	maps.Copy(w.Header(), e.header)
	if e.status != 0 || wantsWhole(r) {
		maps.Copy(w.Header(), e.whole)
		w.WriteHeader(cmp.Or(e.status, http.StatusOK))
		_, _ = w.Write(e.body) // A failure means that the caller has gone.
		return nil
	}
	if e.gzipped {
		w = gzipWriter{w}
	}
	http.ServeContent(w, r, "", e.modified, bytes.NewReader(e.body))
	return nil
}

// wantsWhole reports whether a request is a plain GET, which needs none of http.ServeContent's parsing and copying.
func wantsWhole(r *http.Request) bool {
	for name := range r.Header {
		if name == "Range" || strings.HasPrefix(name, "If-") {
			return false
		}
	}
	return r.Method == http.MethodGet
}

var compressors = sync.Pool{New: func() any {
	compressor, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	return compressor
}}

func compress(body []byte) []byte {
	var out bytes.Buffer
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&out)
	_, _ = compressor.Write(body) // A bytes.Buffer takes everything.
	_ = compressor.Close()
	compressor.Reset(nil)
	return bytes.Clone(out.Bytes()) // Without the room that growing has left.
}

// AcceptsGzip reports whether a request's Accept-Encoding allows gzip.
func AcceptsGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(strings.ToLower(strings.ReplaceAll(r.Header.Get("Accept-Encoding"), " ", "")), ",") {
		if name, weight, weighted := strings.Cut(coding, ";q="); name == "gzip" {
			return !weighted || strings.Trim(weight, "0.") != ""
		}
	}
	return false
}

// gzipWriter names the encoding only once ServeContent has set the length, which it would otherwise leave out.
type gzipWriter struct{ http.ResponseWriter }

func (w gzipWriter) WriteHeader(status int) {
	if status == http.StatusOK || status == http.StatusPartialContent {
		w.Header().Set("Content-Encoding", "gzip")
	}
	w.ResponseWriter.WriteHeader(status)
}
