package faults

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

// revision is one state of a document's content.
type revision struct {
	number int
	// title moves less often than number, so that some edits change nothing that dependants declare.
	title                      int
	deleted, restricted, image bool
	links                      []int
	// parent is followed; -1 is none.
	parent int
	recipe bool
}

// document is the model of what should be out.
type document struct {
	revision
	annotations int
	takenDown   bool
	// announced is set once its publisher has saved any revision.
	announced bool
}

// published says what an event was about, and which fault it met.
type published struct{ document, fault int }

// world is the newsroom's truth, and the seeded stream of changes to it.
type world struct {
	site      *site
	bed       *testbed.Bed
	random    *rand.Rand
	documents []document
	// events has each event by its transaction id, and garbage each unreadable record.
	events  map[string]published
	garbage map[string]bool
	// writes has the request that stands for each event that is still to be made in the built-in store, by its transaction id.
	writes map[string]write
	// late are events that are held back, to arrive out of order.
	late     []newsroom.Event
	requests sync.WaitGroup
	// takedowns has, for a document, what is closed once its last takedown or undo has been answered.
	takedowns map[int]chan struct{}
	// publishing is held by whoever changes the documents.
	publishing sync.Mutex
	publisher  *kgo.Client
	// fault is the number of the last fault that has begun.
	fault atomic.Int64
}

// ghosts is how many targets past the last document are never published.
const ghosts = 5

func newWorld(s *site, seed uint64, documents int) *world {
	bed := s.bed
	w := &world{
		site: s, bed: bed, random: rand.New(rand.NewPCG(seed, 1)), documents: make([]document, documents),
		events: map[string]published{}, garbage: map[string]bool{}, writes: map[string]write{}, takedowns: map[int]chan struct{}{},
	}
	var err error
	w.publisher, err = bed.Client(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.ProducerLinger(0),
		kgo.MetadataMinAge(200*time.Millisecond))
	require.NoError(bed.T, err)
	bed.T.Cleanup(w.publisher.Close)
	for n := range w.documents {
		w.documents[n].image = n%10 == 9 // A type that is not sent, but can be a target.
	}
	return w
}

func (r revision) content(n int) []byte {
	links := make([]string, len(r.links))
	for i, target := range r.links {
		links[i] = fmt.Sprintf(`{"uuid":%q,"fields":["title"]}`, testbed.ID(target))
	}
	parent := ""
	if r.parent >= 0 {
		parent = fmt.Sprintf(`{"uuid":%q,"fields":["title"],"follow":true}`, testbed.ID(r.parent))
	}
	members := []string{
		fmt.Sprintf(`"revision":%d,"title":%q,"basePath":%q,"body":"%s"`, r.number, testbed.Title(r.title), pathOf(n), word(n, r.number)),
		fmt.Sprintf(`"dependencies":{"links":[%s],"parent":[%s]}`, strings.Join(links, ","), parent),
	}
	if r.restricted {
		members = append(members, testbed.Restricted)
	}
	if r.image {
		members = append(members, `"type":"Image"`)
	}
	if r.recipe {
		members = append(members, fmt.Sprintf(`"recipes":[{"id":"dish-%d","title":%q}]`, n, testbed.Title(r.number)))
	}
	return testbed.Article(n, r.number, members...)
}

func pathOf(n int) string { return fmt.Sprint("/story-", n) }

// word is the body of one revision of one document, by which search can find it.
func word(n, revision int) string { return fmt.Sprintf("story%drevision%d", n, revision) }

// save stores a document's present revision upstream, and returns its event.
func (w *world) save(n int) newsroom.Event {
	content := w.documents[n].content(n)
	event := w.bed.Saved(content)
	w.noteWrite(event, n, http.MethodPost, "", content)
	return event
}

func (w *world) note(event newsroom.Event, n int) {
	w.events[event.TransactionID] = published{n, int(w.fault.Load())}
}

// pick favours a few documents, so that changes to one meet each other.
func (w *world) pick() int {
	if w.random.IntN(4) == 0 {
		return w.random.IntN(20)
	}
	return w.random.IntN(len(w.documents))
}

// editText makes a new revision that is otherwise as the last one.
func (w *world) editText(n int) newsroom.Event {
	d := &w.documents[n]
	if !d.announced || d.deleted {
		return w.edit(n)
	}
	d.number++
	return w.save(n)
}

func (w *world) edit(n int) newsroom.Event {
	d := &w.documents[n]
	d.number++
	if w.random.IntN(3) == 0 {
		d.title = d.number
	}
	d.deleted, d.restricted, d.recipe = false, w.random.IntN(15) == 0, n%4 == 0 && w.random.IntN(5) > 0
	if !d.announced || w.random.IntN(4) == 0 {
		d.links, d.parent = nil, -1
		for range w.random.IntN(3) {
			d.links = append(d.links, w.random.IntN(len(w.documents)+ghosts))
		}
		if w.random.IntN(3) == 0 {
			d.parent = n/8*8 + w.random.IntN(8) // Small families make cycles likely.
		}
	}
	d.announced = true
	return w.save(n)
}

// step makes one change upstream, and returns the events that are due. ask makes a request of some replica.
func (w *world) step(ask func(method, path, body string) int) (due []newsroom.Event) {
	n := w.pick()
	d, id := &w.documents[n], testbed.ID(n)
	var event newsroom.Event
	switch roll := w.random.IntN(1000); {
	case roll < 2:
		w.garbage[fmt.Sprint("not an event ", len(w.garbage))] = true
		return []newsroom.Event{{Topic: w.bed.ContentTopic, Value: fmt.Append(nil, "not an event ", len(w.garbage)-1)}}
	case roll < 30:
		w.requests.Go(func() { ask(http.MethodPost, "/"+string(id), "") })
		return nil
	case roll < 35:
		w.requests.Go(func() { ask(http.MethodPost, "/admin/reindex", fmt.Sprintf(`{"names":[%q]}`, id)) })
		return nil
	case roll < 38:
		w.toggleTakedown(n, ask)
		return nil
	case !d.announced || d.deleted || roll < 650:
		for range *editsInARow - 1 {
			event = w.editText(n)
			w.note(event, n)
			due = append(due, event)
		}
		event = w.edit(n)
	case roll < 720:
		d.number, d.deleted, d.annotations = d.number+1, true, 0
		event = w.bed.Remove(id, testbed.Stamp(d.number))
		w.noteWrite(event, n, http.MethodDelete, "/"+string(id), nil)
	default:
		d.annotations++
		annotations := testbed.Annotations(fmt.Sprint(d.annotations))
		event = w.bed.SaveAnnotations(id, annotations)
		w.noteWrite(event, n, http.MethodPut, "/"+string(id)+"/annotations", annotations)
	}
	w.note(event, n)
	return append(due, w.disorder(event)...)
}

// toggleTakedown does not wait, since a takedown is answered only once it is in force. Those of one document keep their order.
func (w *world) toggleTakedown(n int, ask func(method, path, body string) int) {
	w.documents[n].takenDown = !w.documents[n].takenDown
	method := map[bool]string{true: http.MethodPut, false: http.MethodDelete}[w.documents[n].takenDown]
	earlier, answered := w.takedowns[n], make(chan struct{})
	w.takedowns[n] = answered
	w.requests.Go(func() {
		defer close(answered)
		if earlier != nil {
			<-earlier
		}
		for ask(method, "/admin/takedowns/"+string(testbed.ID(n)), "") != http.StatusNoContent && w.bed.T.Context().Err() == nil {
			time.Sleep(500 * time.Millisecond)
		}
	})
}

// disorder holds some events back, and repeats others later.
func (w *world) disorder(event newsroom.Event) (due []newsroom.Event) {
	if *builtIn { // There the last write wins.
		return []newsroom.Event{event}
	}
	roll := w.random.IntN(100)
	if roll < 8 {
		w.late = append(w.late, event)
	}
	if roll >= 5 {
		due = append(due, event)
	}
	if len(w.late) > 50 {
		i := w.random.IntN(len(w.late))
		due, w.late[i], w.late = append(due, w.late[i]), w.late[0], w.late[1:]
	}
	return due
}

// status is what a dependant should show of document n.
func (w *world) status(n int) string {
	switch {
	case n < len(w.documents) && w.documents[n].takenDown:
		return "withheld"
	case n >= len(w.documents) || !w.documents[n].announced || w.documents[n].deleted:
		return "missing"
	case w.documents[n].restricted:
		return "withheld"
	}
	return "ok"
}

func (w *world) public(n int) bool { return w.status(n) == "ok" && !w.documents[n].image }

// dependencies is what a public document's message should have.
func (w *world) dependencies(n int) string {
	links := make([]string, len(w.documents[n].links))
	for i, target := range w.documents[n].links {
		links[i] = w.entry(target, nil)
	}
	return fmt.Sprintf(`{"links":[%s],"parent":[%s]}`, strings.Join(links, ","), w.parentEntry(n, map[int]bool{n: true}))
}

func (w *world) parentEntry(n int, path map[int]bool) string {
	if parent := w.documents[n].parent; parent >= 0 {
		return w.entry(parent, path)
	}
	return ""
}

// entry follows the target's parent where it is given the path that led to it.
func (w *world) entry(n int, path map[int]bool) string {
	text := fmt.Sprintf(`{"uuid":%q,"status":%q`, testbed.ID(n), w.status(n))
	if w.status(n) != "ok" {
		return text + "}"
	}
	text += fmt.Sprintf(`,"content":{"title":%q}`, testbed.Title(w.documents[n].title))
	if path != nil && !path[n] {
		path[n] = true
		text += `,"dependencies":{"parent":[` + w.parentEntry(n, path) + `]}`
	}
	return text + "}"
}
