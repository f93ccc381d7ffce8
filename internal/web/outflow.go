package web

import (
	"net/http"
	"sync"

	"post-publication-combiner/internal/budget"
)

// smallBody is a size that fits into a socket's buffer, so that no slow reader keeps such a body in memory.
const smallBody = 64 << 10

// Outflow bounds the bodies that slow readers keep in memory. Readers of the same body count once.
type Outflow struct {
	budget *budget.Budget

	mu      sync.Mutex
	sending map[*Encoded]*sending
}

type sending struct {
	readers int
	lease   *budget.Lease
}

// NewOutflow returns an Outflow that takes its bytes from a budget.
func NewOutflow(memory *budget.Budget) *Outflow {
	return &Outflow{budget: memory, sending: map[*Encoded]*sending{}}
}

// Serve answers as Encoded.Serve does, or fails with the status 503 where the budget has no room for the body. It does not wait for
// room, since waiting would keep the body in memory too.
func (o *Outflow) Serve(w http.ResponseWriter, r *http.Request, e *Encoded) error {
	if e.Size() <= smallBody {
		return e.Serve(w, r)
	}
	if !o.join(e) {
		w.Header().Set("Retry-After", "5")
		return Errorf(http.StatusServiceUnavailable, "too many large pages are being sent; try again in a moment")
	}
	defer o.leave(e)
	return e.Serve(w, r)
}

func (o *Outflow) join(e *Encoded) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.sending[e]
	if s == nil {
		s = &sending{lease: o.budget.SendingLease()}
		if !s.lease.TryGrow(int64(e.Size())) {
			return false
		}
		o.sending[e] = s
	}
	s.readers++
	return true
}

func (o *Outflow) leave(e *Encoded) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.sending[e]
	s.readers--
	if s.readers == 0 {
		s.lease.Release()
		delete(o.sending, e)
	}
}
