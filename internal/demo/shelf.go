package demo

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/tidwall/gjson"
)

// shelf stands in for what a newsroom has beside its content store: a host for pictures and embeds, and an editing tool with drafts.
type shelf struct{ *httptest.Server }

func openShelf() *shelf {
	s := new(shelf)
	files, _ := fs.Sub(sample, "sample") // The name is valid.
	mux := http.NewServeMux()
	mux.Handle("GET /pictures/", http.FileServerFS(files))
	mux.Handle("GET /thrasher.json", http.FileServerFS(files))
	mux.HandleFunc("GET /drafts/{uuid}", s.serveDraft)
	s.Server = httptest.NewServer(mux)
	return s
}

// read gives a sample file, in which {shelf} stands for this server.
func (s *shelf) read(name string) ([]byte, error) {
	text, err := sample.ReadFile("sample/" + name)
	return []byte(strings.ReplaceAll(string(text), "{shelf}", s.URL)), err
}

func (s *shelf) serveDraft(w http.ResponseWriter, r *http.Request) {
	play, _ := s.read(scriptFile) // It is embedded.
	for _, draft := range gjson.GetBytes(play, "drafts").ForEach {
		if draft.Get("uuid").Str == r.PathValue("uuid") {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write([]byte(draft.Raw)) // A failure means that the caller has gone.
			return
		}
	}
	http.NotFound(w, r)
}
