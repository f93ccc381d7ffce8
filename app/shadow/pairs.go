package shadow

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"post-publication-combiner/internal/stream"
	"post-publication-combiner/model"
	"post-publication-combiner/processor"
	"post-publication-combiner/processor/intake"
	"post-publication-combiner/processor/rules"
)

type side int

const (
	ours side = iota
	theirs
)

func (s side) other() side { return theirs - s }

// key is what the two services' messages about one event share.
type key struct {
	requestID string
	id        model.UUID
}

// unpaired is a message whose counterpart from the other service has not arrived. Its body waits in a file.
type unpaired struct {
	file, contentURI string
	withdrawn        bool
	// contentless is set for the message of an annotations event whose document the store does not have.
	contentless bool
	written     time.Time
}

// entry is the state of one key, kept while an event lacks a verdict or a message lacks its counterpart.
type entry struct {
	waiting [2][]unpaired
	// events counts the events that were read, and open the events that have no final verdict yet.
	events, open int
	written      time.Time
	// lacksRequestID is set if the event had no request id.
	lacksRequestID bool
	// emptyPayload is set if the event had no payload.
	emptyPayload bool
	// reason and verdict describe the last decision for which this service sent nothing.
	reason  rules.Reason
	verdict string
}

// Pairs matches the two services' messages. It is also the topic that our processor writes to.
type Pairs struct {
	folder string
	// earlier has the request ids of the events just before the run. It is complete before any message is added.
	earlier map[string]bool

	mu      sync.Mutex
	entries map[key]*entry
	// paired has the keys whose messages have been compared. latest has the time of each document's last event.
	paired  map[model.Digest]bool
	latest  map[model.UUID]time.Time
	files   int
	same    int
	changed []difference
	failure error
}

// NewPairs keeps waiting messages in a folder.
func NewPairs(folder string) *Pairs {
	return &Pairs{
		folder: folder, earlier: map[string]bool{}, entries: map[key]*entry{},
		paired: map[model.Digest]bool{}, latest: map[model.UUID]time.Time{},
	}
}

func (k key) digest() model.Digest { return model.DigestOf([]byte(k.requestID), []byte(k.id)) }

// update changes an entry, and forgets it once nothing is missing.
func (p *Pairs) update(k key, change func(*entry)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.entries[k] == nil {
		p.entries[k] = new(entry)
	}
	e := p.entries[k]
	change(e)
	if e.open == 0 && e.verdict == "" && len(e.waiting[ours])+len(e.waiting[theirs]) == 0 {
		delete(p.entries, k)
	}
}

func keyOf(headers model.Headers, id model.UUID) key {
	return key{headers.Get(model.HeaderRequestID), id}
}

func (p *Pairs) expect(event processor.Event) {
	p.update(keyOf(event.Headers, event.UUID), func(e *entry) {
		e.events++
		e.open++
		e.written, e.lacksRequestID = event.Written, event.Unnamed
		e.emptyPayload = event.Payload == nil
		if event.Written.After(p.latest[event.UUID]) {
			p.latest[event.UUID] = event.Written
		}
	})
}

func (p *Pairs) unreadable(letter intake.DeadLetter, why error) {
	p.update(key{letter.TransactionID, letter.UUID}, func(e *entry) {
		e.events++
		e.reason, e.verdict = "dead letter", "dead letter: "+why.Error()
	})
}

// Observe records the processor's decision about an event. It is meant for processor.Parts.Observe.
func (p *Pairs) Observe(event processor.Event, d *rules.Decision) {
	p.update(keyOf(event.Headers, event.UUID), func(e *entry) {
		if d.Verdict != rules.Wait {
			e.open--
		}
		if d.Message == nil {
			e.reason, e.verdict = d.Reason, string(d.Verdict)+": "+d.Detail
		} else if e.open == 0 && (e.reason == rules.ReasonLag || e.reason == rules.ReasonFailure) {
			e.reason, e.verdict = "", ""
		}
	})
}

// Produce implements processor.Topic. It compares the records, and sends nothing to Kafka.
func (p *Pairs) Produce(_ context.Context, records ...*stream.Record) (stream.Receipt, error) {
	for _, record := range records {
		message, err := model.ParseMessage(record.Value)
		if err != nil {
			return stream.Receipt{}, err
		}
		p.add(ours, message, time.Now())
	}
	return stream.Receipt{}, nil
}

// Find implements processor.Topic. It finds nothing, since no record is kept.
func (*Pairs) Find(context.Context, []byte, time.Time, func(*stream.Record) bool) (*stream.Record, error) {
	return nil, nil
}

// add compares a message with its counterpart, or keeps the message until the counterpart arrives. The counterpart must have the same
// contentUri, since a content event and an annotations event may share a request id.
func (p *Pairs) add(from side, message *model.Message, written time.Time) {
	switch message.Trigger.Kind {
	case "", model.TriggerContent, model.TriggerAnnotations, model.TriggerWithdrawn:
	default:
		return // No event has caused it.
	}
	k, body := keyOf(message.Headers, message.UUID), originalMembers(message)
	arrived := unpaired{contentURI: body.Text("contentUri"), withdrawn: message.Trigger.Kind == model.TriggerWithdrawn, written: written}
	arrived.contentless = message.Trigger.Kind == model.TriggerAnnotations && message.Content == nil
	p.update(k, func(e *entry) {
		waiting := &e.waiting[from.other()]
		if i := slices.IndexFunc(*waiting, func(s unpaired) bool { return s.contentURI == arrived.contentURI }); i >= 0 {
			var bodies [2][]byte
			bodies[from], bodies[from.other()] = body.Append(nil), p.take((*waiting)[i])
			p.compare(k, e, bodies, arrived.withdrawn || (*waiting)[i].withdrawn)
			*waiting = slices.Delete(*waiting, i, i+1)
			return
		}
		p.files++
		arrived.file = filepath.Join(p.folder, strconv.Itoa(p.files))
		p.fail(os.WriteFile(arrived.file, body.Append(nil), 0o600))
		e.waiting[from] = append(e.waiting[from], arrived)
	})
}

func (p *Pairs) take(s unpaired) []byte {
	body, err := os.ReadFile(s.file)
	p.fail(errors.Join(err, os.Remove(s.file)))
	return body
}

func (p *Pairs) fail(err error) {
	if p.failure == nil {
		p.failure = err
	}
}

// awaited reports whether either service may still send something about an event that has been read.
func (p *Pairs) awaited() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.entries {
		if e.open > 0 || slices.ContainsFunc(e.waiting[ours], func(s unpaired) bool { return !onlyOurs(e, s).Explained }) {
			return true
		}
	}
	return false
}
