package newsroom

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"

	"post-publication-combiner/model"
)

// Service stands in for an upstream service with one JSON object for each UUID.
type Service struct {
	*httptest.Server
	// Mux takes further routes.
	Mux *http.ServeMux

	mu        sync.RWMutex
	documents map[model.UUID][]byte
	fault     atomic.Pointer[Fault]
}

// Fault runs between reading a document and sending it, so an answer that it delays is an old one.
// It reports whether it has answered the request itself. The id is "" for any route but a document's.
type Fault func(id model.UUID, w http.ResponseWriter, r *http.Request) (answered bool)

func newService(path string) *Service {
	s := &Service{Mux: http.NewServeMux(), documents: map[model.UUID][]byte{}}
	s.Mux.HandleFunc("GET /__gtg", func(w http.ResponseWriter, r *http.Request) { s.faulty("", w, r) })
	s.Mux.HandleFunc("GET "+path+"/__ids", s.list)
	s.Mux.HandleFunc("GET "+path+"/{uuid}", s.serve)
	s.Server = httptest.NewServer(s.Mux)
	return s
}

// Put stores a document; nil removes it.
func (s *Service) Put(id model.UUID, document []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.documents[id] = document; document == nil {
		delete(s.documents, id)
	}
}

// Get is nil for a document that is not there.
func (s *Service) Get(id model.UUID) []byte {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.documents[id]
}

// SetFault replaces the fault; nil heals the service.
func (s *Service) SetFault(fault Fault) { s.fault.Store(&fault) }

func (s *Service) faulty(id model.UUID, w http.ResponseWriter, r *http.Request) bool {
	fault := s.fault.Load()
	return fault != nil && *fault != nil && (*fault)(id, w, r)
}

func (s *Service) serve(w http.ResponseWriter, r *http.Request) {
	id := model.UUID(r.PathValue("uuid"))
	switch document := s.Get(id); {
	case s.faulty(id, w, r):
	case document == nil:
		http.NotFound(w, r)
	default:
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(document)))
		_, _ = w.Write(document) // A failure means that the caller has gone.
	}
}

func (s *Service) list(w http.ResponseWriter, r *http.Request) {
	if s.faulty("", w, r) {
		return
	}
	var lines []byte
	s.mu.RLock()
	for id := range s.documents {
		lines = fmt.Appendf(lines, "{\"uuid\":%q}\n", id)
	}
	s.mu.RUnlock()
	_, _ = w.Write(lines) // A failure means that the caller has gone.
}

func (s *Service) close() {
	s.SetFault(nil)
	_ = s.Listener.Close() // No new request may start, or Close would wait for it.
	s.CloseClientConnections()
	s.Close()
}
