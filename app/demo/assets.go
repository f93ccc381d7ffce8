package demo

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
)

// shelf stands in for what a newsroom has beside its content store: a host for pictures and embeds.
type shelf struct{ *httptest.Server }

func openShelf() *shelf {
	s := new(shelf)
	files, _ := fs.Sub(sample, "sample") // The name is valid.
	mux := http.NewServeMux()
	mux.Handle("GET /pictures/", http.FileServerFS(files))
	mux.Handle("GET /thrasher.json", http.FileServerFS(files))
	s.Server = httptest.NewServer(mux)
	return s
}

// read gives a sample file, in which {shelf} stands for this server.
func (s *shelf) read(name string) ([]byte, error) {
	text, err := sample.ReadFile("sample/" + name)
	return []byte(strings.ReplaceAll(string(text), "{shelf}", s.URL)), err
}
