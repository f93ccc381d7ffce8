package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/model"
	"post-publication-combiner/test/testbed"
)

type findings struct {
	messages                                 int
	lost, stale, staleDependants, misordered []string
}

// trail is what the topics say about one document. A consumer keeps either its last combined message, or its highest version of both
// topics.
type trail struct {
	last, highest gjson.Result
	states        []state
}

// state is as much of a message with content as tells which of two is the staler.
type state struct {
	version, revision, annotations int64
	// internal says which revision the internal content goes with.
	internal string
}

func (t *trail) add(m gjson.Result, combined bool) {
	version := m.Get("version").Int()
	if combined {
		t.last = m
	}
	if version >= t.highest.Get("version").Int() {
		t.highest = m
	}
	if m.Get("content").Type != gjson.Null {
		t.states = append(t.states, state{version, m.Get("content.revision").Int(), m.Get("metadata.0.thing.prefLabel").Int(),
			strings.Clone(m.Get("internalContent.lastModified").Str)})
	}
}

// readAll visits what a topic holds now, and keeps none of it.
func (w *world) readAll(topic string, visit func(*kgo.Record)) {
	t := w.bed.T
	client, err := w.bed.Client(kgo.ConsumeTopics(topic))
	require.NoError(t, err)
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(t.Context(), topic)
	require.NoError(t, errors.Join(err, ends.Error()))
	var left int64
	ends.Each(func(end kadm.ListedOffset) { left += end.Offset })
	ctx, cancel := context.WithTimeout(t.Context(), 3*healingTime())
	defer cancel()
	for left > 0 {
		fetches := client.PollFetches(ctx)
		require.NoError(t, ctx.Err())
		fetches.EachRecord(visit)
		left -= int64(fetches.NumRecords())
	}
}

func (w *world) judge(s *site) (f findings) {
	unanswered, trails := maps.Clone(w.events), map[model.UUID]*trail{}
	for n := range w.documents {
		trails[testbed.ID(n)] = new(trail)
	}
	for _, topic := range []string{w.bed.CombinedTopic, w.bed.ForcedTopic} {
		w.readAll(topic, func(record *kgo.Record) {
			m, id, combined := w.bed.Parse(record), model.UUID(record.Key), topic == w.bed.CombinedTopic
			f.messages++
			if trails[id] == nil {
				f.stale = append(f.stale, "a message about "+string(id)+", which was never published")
				return
			}
			trails[id].add(gjson.ParseBytes(m.Body), combined)
			// A refresh carries its cause's transaction id too, and is not that event's own message.
			if tid, kind := m.Headers.Get(model.HeaderRequestID), m.Text("trigger.kind"); combined &&
				testbed.ID(w.events[tid].document) == id && kind != "dependency" && kind != "recheck" {
				delete(unanswered, tid)
			}
		})
	}
	f.lost = w.lost(s, unanswered)
	for n := range w.documents {
		id := testbed.ID(n)
		f.misordered = append(f.misordered, misordered(id, trails[id].states)...)
		for _, m := range []gjson.Result{trails[id].last, trails[id].highest} {
			complain := func(list *[]string, want string) {
				*list = append(*list, fmt.Sprintf("want %s\ngot %s\n%s\n", want, m.Raw,
					s.anyReplica().Admin(http.MethodGet, "/admin/documents/"+string(id), "").Body))
			}
			if !w.current(n, m) {
				complain(&f.stale, fmt.Sprintf("%+v", w.documents[n]))
			} else if w.public(n) && m.Get("dependencies").Raw != w.dependencies(n) {
				complain(&f.staleDependants, w.dependencies(n))
			}
		}
	}
	return f
}

// lost lists the events with no message and no recorded reason, and the unreadable records with no dead letter.
func (w *world) lost(s *site, unanswered map[string]published) (lost []string) {
	for _, replica := range s.all {
		for line := range strings.Lines(replica.Log()) {
			if !strings.Contains(line, `"msg":"Sent nothing"`) {
				continue
			}
			if entry := gjson.Parse(line); entry.Get("reason").Str != "" && (entry.Get("trigger").Str == "content" ||
				entry.Get("trigger").Str == "annotations") {
				delete(unanswered, entry.Get("transaction_id").Str)
			}
		}
	}
	for tid, event := range unanswered {
		lost = append(lost, fmt.Sprintf("%s about %s, published in fault %d", tid, testbed.ID(event.document), event.fault))
	}
	unkept := maps.Clone(w.garbage)
	w.readAll(w.bed.DeadLetterTopic(), func(letter *kgo.Record) { delete(unkept, string(letter.Value)) })
	return slices.AppendSeq(lost, maps.Keys(unkept))
}

func (w *world) current(n int, m gjson.Result) bool {
	if !w.public(n) {
		return !m.Exists() || m.Get("deleted").Bool()
	}
	d := &w.documents[n]
	hasInternalContent := *builtIn || m.Get("internalContent.lastModified").Str == testbed.Stamp(d.number)
	return m.Get("content").Raw == string(d.content(n)) && m.Get("metadata.0.thing.prefLabel").Int() == int64(d.annotations) &&
		hasInternalContent && m.Get("recipes.0").Exists() == d.recipe
}

func (w *world) currentWithDependencies(n int, m gjson.Result) bool {
	return w.current(n, m) && (!w.public(n) || m.Get("dependencies").Raw == w.dependencies(n))
}

// misordered lists the versions of a document that show an older state than a lower one.
func misordered(id model.UUID, states []state) (found []string) {
	slices.SortFunc(states, func(a, b state) int { return cmp.Compare(a.version, b.version) })
	var before state
	for _, now := range states {
		// A delete between two revisions starts the annotations again.
		sameInternal := now.internal != "" && now.internal == before.internal
		if now.revision < before.revision || sameInternal && now.annotations < before.annotations {
			found = append(found, fmt.Sprintf("%s: %+v is staler than %+v", id, now, before))
		}
		before = now
	}
	return found
}
