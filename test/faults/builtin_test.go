package faults

import (
	"net/http"
	"sync"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

// desks is how many writes to the built-in store are under way at a time.
const desks = 128

// write is the request that makes a change in the built-in store.
type write struct {
	document                          int
	transactionID, method, path, body string
}

// noteWrite remembers which request stands for an event, where the replicas have the built-in store.
func (w *world) noteWrite(event newsroom.Event, n int, method, path string, body []byte) {
	if *builtIn {
		w.writes[event.TransactionID] = write{n, event.TransactionID, method, "/admin/content" + path, string(body)}
	}
}

// store makes the writes that stand for some events, and returns the other events. The writes of one document keep their order.
func (w *world) store(events []newsroom.Event) (others []newsroom.Event) {
	var byDesk [desks][]write
	for _, event := range events {
		change, isWrite := w.writes[event.TransactionID]
		if !isWrite {
			others = append(others, event)
			continue
		}
		delete(w.writes, event.TransactionID)
		byDesk[change.document%desks] = append(byDesk[change.document%desks], change)
	}
	var working sync.WaitGroup
	for _, changes := range byDesk {
		working.Go(func() {
			for _, change := range changes {
				w.site.write(change)
			}
		})
	}
	working.Wait()
	return others
}

// write repeats a request until a replica has acknowledged it.
func (s *site) write(change write) {
	for try := 0; s.bed.T.Context().Err() == nil; try++ {
		answer := s.anyReplica().Admin(change.method, change.path, change.body, model.HeaderRequestID, change.transactionID)
		deletedByEarlierTry := try > 0 && change.method == http.MethodDelete && answer.Status == http.StatusNotFound
		switch {
		case answer.Status == http.StatusOK || answer.Status == http.StatusNoContent || deletedByEarlierTry:
			return
		case answer.Status != 0 && answer.Status < http.StatusInternalServerError:
			s.bed.T.Errorf("%s %s about %s: %d %s", change.method, change.path, testbed.ID(change.document), answer.Status, answer.Body)
			return
		}
		time.Sleep(200 * time.Millisecond)
	}
}
