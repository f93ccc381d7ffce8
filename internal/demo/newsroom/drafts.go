package newsroom

import (
	"fmt"
	"net/http"
	"strings"
)

// ServeDraftChanges adds a list of changed drafts, which names every draft whenever it is asked.
// Call it once. It returns the value for DRAFT_CHANGES_URL.
func (n *Newsroom) ServeDraftChanges() string {
	n.Drafts.Mux.HandleFunc("GET /changed-drafts", func(w http.ResponseWriter, _ *http.Request) {
		var entries []string
		n.Drafts.mu.RLock()
		for id := range n.Drafts.documents {
			entries = append(entries, fmt.Sprintf(`{"data":{"id":%q}}`, id))
		}
		n.Drafts.mu.RUnlock()
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(entries, ","))
	})
	return n.Drafts.URL + "/changed-drafts"
}
