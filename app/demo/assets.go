package demo

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
)

// assetHost serves the samples' pictures and embeds, as a newsroom's image host would.
type assetHost struct{ *httptest.Server }

func startAssetHost() *assetHost {
	s := new(assetHost)
	files, _ := fs.Sub(sample, "sample") // The name is valid.
	mux := http.NewServeMux()
	mux.Handle("GET /pictures/", http.FileServerFS(files))
	mux.Handle("GET /thrasher.json", http.FileServerFS(files))
	s.Server = httptest.NewServer(mux)
	return s
}

// read gives a sample file, in which {shelf} stands for this server.
func (s *assetHost) read(name string) ([]byte, error) {
	text, err := sample.ReadFile("sample/" + name)
	return []byte(strings.ReplaceAll(string(text), "{shelf}", s.URL)), err
}
