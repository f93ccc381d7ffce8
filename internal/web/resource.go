package web

import (
	"bytes"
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
	// Modified is sent as Last-Modified, unless it is zero.
	Modified time.Time
	Body     []byte

	tag     string
	gzipped []byte
}

// minGzipBytes is where compressing starts to save more than its header costs.
const minGzipBytes = 256

// Prepared hashes and compresses once, for a resource that is served many times.
func (res Resource) Prepared() Resource {
	res.tag, res.gzipped = res.etag(), res.compressed()
	return res
}

// Serve answers a request. It returns nil, so that a Handler can end with it.
func (res Resource) Serve(w http.ResponseWriter, r *http.Request) error {
	header, body, tag := w.Header(), res.Body, res.etag()
	if len(body) >= minGzipBytes && acceptsGzip(r) {
		w, body, tag = gzipWriter{w}, res.compressed(), tag+"-gzip"
	}
	header.Set("Content-Type", res.ContentType)
	header.Set("Cache-Control", res.CacheControl)
	header.Set("ETag", `"`+tag+`"`)
	header.Set("Vary", "Accept-Encoding")
	http.ServeContent(w, r, "", res.Modified, bytes.NewReader(body))
	return nil
}

func (res Resource) etag() string {
	if res.tag != "" {
		return res.tag
	}
	return strconv.FormatUint(xxhash.Sum64(res.Body), 36)
}

var compressors = sync.Pool{New: func() any {
	compressor, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	return compressor
}}

func (res Resource) compressed() []byte {
	if res.gzipped != nil {
		return res.gzipped
	}
	var out bytes.Buffer
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&out)
	_, _ = compressor.Write(res.Body) // A bytes.Buffer takes everything.
	_ = compressor.Close()
	return out.Bytes()
}

func acceptsGzip(r *http.Request) bool {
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
