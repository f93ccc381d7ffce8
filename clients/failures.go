package clients

import (
	"fmt"
	"sync"
	"time"
)

const (
	// failingDocuments is how many different documents must fail, with no success between them, for the fault to be the service's.
	failingDocuments = 5
	// failureMemory is how long such failures count. It outlasts the longest pause between two tries of a parked event.
	failureMemory = 6 * time.Minute
)

// failures notices a service that fails for every document that it has, while its probes pass.
type failures struct {
	mu sync.Mutex
	// documents has the documents that have failed since the last success.
	documents map[string]bool
	last      error
	at        time.Time
}

// note records the outcome of a request: err is nil for a success. id is any text that tells documents apart.
func (f *failures) note(id string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil {
		f.documents = nil
		return
	}
	if f.documents == nil {
		f.documents = map[string]bool{}
	}
	if len(f.documents) < failingDocuments {
		f.documents[id] = true
	}
	f.last, f.at = err, time.Now()
}

func (f *failures) check() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.documents) < failingDocuments || time.Since(f.at) > failureMemory {
		return nil
	}
	return fmt.Errorf("every document fails, although the probes pass: %w", f.last)
}
