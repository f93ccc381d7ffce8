package dependencies_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/dependencies"
	"post-publication-combiner/processor/facts"
	"post-publication-combiner/processor/rules"
	"post-publication-combiner/test/testbed"
)

// contact is the target on which the tests' documents depend.
var contact = testbed.ID(0)

// desk is a graph on a real database, whose document store has only the contact.
type desk struct {
	*dependencies.Graph
	t       *testing.T
	tables  *store.Store
	sources *facts.Sources

	mu      sync.Mutex
	members string
	reads   int
	// onRead, where set, runs while the contact is being read.
	onRead func()
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	db := testbed.Database(t)
	d := &desk{t: t, tables: store.New(db, queue.New(db, testbed.QuietLog())), members: `"phone":"111","email":"a@example.org"`}
	d.sources = &facts.Sources{Documents: d}
	now := time.Now()
	d.Graph = dependencies.New(d.tables, d.sources, nil, false, budget.New(budget.Total), func() time.Time { return now })
	return d
}

func (d *desk) Stored(_ context.Context, _ clients.Caller, id model.UUID) (*model.Document, error) {
	if id != contact {
		return nil, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reads++
	if d.onRead != nil {
		d.onRead()
	}
	return model.ParseDocument(testbed.Article(0, 1, d.members))
}

func (*desk) Internal(context.Context, clients.Caller, model.UUID) (*model.Document, error) {
	return nil, nil
}

// request is for document n, which shows one field of a target.
func (d *desk) request(n int, target model.UUID, field string) dependencies.Request {
	declared := fmt.Sprintf(`"dependencies":{"contacts":[{"uuid":%q,"fields":[%q]}]}`, target, field)
	content, err := model.ParseDocument(testbed.Article(n, 1, declared))
	require.NoError(d.t, err)
	return dependencies.Request{UUID: testbed.ID(n), Content: content, Sources: d.sources}
}

// send resolves a request, stores what the message has seen as a look does, and returns the message's one entry.
func (d *desk) send(request dependencies.Request) gjson.Result {
	resolution, err := d.Resolve(d.t.Context(), request)
	require.NoError(d.t, err)
	row := d.write(request.UUID, rules.Published)
	require.NoError(d.t, d.tables.Settle(d.t.Context(), row, store.Settlement{Record: true, ReplaceEdges: true, Edges: resolution.Edges}))
	return gjson.GetBytes(resolution.Encoded, "contacts.0")
}

// write saves a document's row in a state, which gives the row a new revision.
func (d *desk) write(id model.UUID, state rules.State) *store.Document {
	rows, err := d.tables.Load(d.t.Context(), id)
	require.NoError(d.t, err)
	rows[0].State = state
	_, err = d.tables.Save(d.t.Context(), &rows[0], store.FollowUps{})
	require.NoError(d.t, err)
	return &rows[0]
}

func (d *desk) hasJob(n int, kind queue.Kind) bool {
	jobs, err := d.tables.Of(d.t.Context(), string(testbed.ID(n)), 1, kind)
	require.NoError(d.t, err)
	return len(jobs) > 0
}

func TestAnEdgeIsStoredBeforeItsTargetIsRead(t *testing.T) {
	d := newDesk(t)
	d.onRead = func() {
		edges, err := d.tables.EdgesOf(t.Context(), testbed.ID(1))
		assert.NoError(t, err)
		assert.Len(t, edges, 1)
	}
	assert.JSONEq(t, `{"phone":"111"}`, d.send(d.request(1, contact, "phone")).Get("content").Raw)
	assert.Equal(t, 1, d.reads)
}

func TestADryRunStoresNoEdge(t *testing.T) {
	d := newDesk(t)
	request := d.request(1, contact, "phone")
	request.DryRun = true
	_, err := d.Resolve(t.Context(), request)
	require.NoError(t, err)
	edges, err := d.tables.EdgesOf(t.Context(), testbed.ID(1))
	require.NoError(t, err)
	assert.Empty(t, edges)
}

func TestDependantsShareAReadOfTheirTargetUntilItsRowChanges(t *testing.T) {
	d := newDesk(t)
	d.send(d.request(1, contact, "phone"))
	d.send(d.request(2, contact, "email"))
	assert.Equal(t, 1, d.reads)

	d.members = `"phone":"222"`
	d.write(contact, rules.Published)
	assert.Equal(t, "222", d.send(d.request(1, contact, "phone")).Get("content.phone").Str)
}

func TestAFanOutRefreshesOnlyTheDependantsThatShowWhatChanged(t *testing.T) {
	d := newDesk(t)
	d.send(d.request(1, contact, "phone"))
	d.send(d.request(2, contact, "email"))

	d.members = `"phone":"222","email":"a@example.org"`
	d.write(contact, rules.Published)
	require.NoError(t, d.Workers()[0].Do(t.Context(), []*queue.Job{new(d.FanOut(contact, "tid_1"))}))
	assert.True(t, d.hasJob(1, store.Refresh))
	assert.False(t, d.hasJob(2, store.Refresh))
}

func TestARemovedTargetIsRetractedAndStaysWithheldWhateverTheStoreHas(t *testing.T) {
	d := newDesk(t)
	d.send(d.request(1, contact, "phone"))
	d.write(contact, rules.Withdrawn)
	require.NoError(t, d.Retract(t.Context(), &queue.Job{Key: string(contact)}))
	assert.True(t, d.hasJob(1, store.Retract))

	entry := d.send(d.request(1, contact, "phone"))
	assert.EqualValues(t, model.StatusWithheld, entry.Get("status").Str)
	assert.NotContains(t, entry.Raw, "111")
}

func TestATargetThatNobodyHasPublishedIsMissing(t *testing.T) {
	d := newDesk(t)
	assert.EqualValues(t, model.StatusMissing, d.send(d.request(1, testbed.ID(9), "phone")).Get("status").Str)
}
