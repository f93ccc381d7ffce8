package web

import (
	"io"
	"net/http"
	"time"
)

// Large is a Resource that is too large for memory.
type Large struct {
	ContentType, CacheControl string
	// Tag is the ETag, without its quotes.
	Tag      string
	Modified time.Time
	Body     io.ReadSeeker
	// Gzipped gives the body compressed.
	Gzipped func() (io.ReadSeeker, error)
}

// Serve answers a request.
func (res Large) Serve(w http.ResponseWriter, r *http.Request) (err error) {
	header := w.Header()
	if AcceptsGzip(r) {
		res.Body, err = res.Gzipped()
		if err != nil {
			return err
		}
		res.Tag += "-gzip"
		w = gzipWriter{w}
	}
	header.Set("Content-Type", res.ContentType)
	header.Set("Cache-Control", res.CacheControl)
	header.Set("ETag", `"`+res.Tag+`"`)
	header.Set("Vary", "Accept-Encoding")
	http.ServeContent(w, r, "", res.Modified, res.Body)
	return nil
}
