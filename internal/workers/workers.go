// Package workers runs functions on goroutines that have run others before. A new goroutine's stack is copied
// several times as it grows, which is a twentieth of what an event costs. It imports nothing else of this project.
package workers

import "sync"

// Pool has as many goroutines as were ever busy at once.
type Pool struct {
	idle    chan func()
	running sync.WaitGroup
}

// New returns a pool that has none yet.
func New() *Pool { return &Pool{idle: make(chan func())} }

// Go does not wait. It must not be called once Close has been.
func (p *Pool) Go(work func()) {
	select {
	case p.idle <- work:
	default:
		p.running.Go(func() {
			for ; work != nil; work = <-p.idle {
				work()
				work = nil // An idle goroutine must not keep what its last function held.
			}
		})
	}
}

// Close waits for the functions that are running, and ends the goroutines.
func (p *Pool) Close() {
	close(p.idle)
	p.running.Wait()
}
