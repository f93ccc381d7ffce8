package faults

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"post-publication-combiner/model"
	"post-publication-combiner/test/testbed"
)

type findings struct {
	messages                                 int
	lost, stale, staleDependants, misordered []string
}

func (w *world) judge(s *site) (f findings) {
	unanswered := maps.Clone(w.events)
	last, all := map[model.UUID]gjson.Result{}, map[model.UUID][]gjson.Result{}
	for _, topic := range []string{w.bed.CombinedTopic, w.bed.ForcedTopic} {
		for _, record := range w.bed.AllRecords(topic) {
			m, id := w.bed.Parse(record), model.UUID(record.Key)
			f.messages, all[id] = f.messages+1, append(all[id], gjson.ParseBytes(m.Body))
			if topic != w.bed.CombinedTopic {
				continue
			}
			last[id] = gjson.ParseBytes(m.Body)
			// A refresh carries its cause's transaction id too, and is not that event's own message.
			if tid, kind := m.Headers.Get(model.HeaderRequestID), m.Text("trigger.kind"); testbed.ID(w.events[tid]) == id && kind != "dependency" && kind != "recheck" {
				delete(unanswered, tid)
			}
		}
	}
	f.lost = w.lost(s, unanswered)
	for n := range w.documents {
		id := testbed.ID(n)
		slices.SortFunc(all[id], func(a, b gjson.Result) int { return cmp.Compare(a.Get("version").Int(), b.Get("version").Int()) })
		f.misordered = append(f.misordered, misordered(all[id])...)
		// A consumer keeps either the last message of the combined topic, or the highest version of both.
		kept := []gjson.Result{last[id]}
		if len(all[id]) > 0 {
			kept = append(kept, all[id][len(all[id])-1])
		}
		for _, m := range kept {
			complain := func(list *[]string, want string) {
				*list = append(*list, fmt.Sprintf("want %s\ngot %s\n%s\n", want, m.Raw, s.anyReplica().Admin(http.MethodGet, "/admin/documents/"+string(id), "").Body))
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
func (w *world) lost(s *site, unanswered map[string]int) (lost []string) {
	for _, replica := range s.all {
		for line := range strings.Lines(replica.Log()) {
			if !strings.Contains(line, `"msg":"Sent nothing"`) {
				continue
			}
			if entry := gjson.Parse(line); entry.Get("reason").Str != "" && (entry.Get("trigger").Str == "content" || entry.Get("trigger").Str == "annotations") {
				delete(unanswered, entry.Get("transaction_id").Str)
			}
		}
	}
	for tid, n := range unanswered {
		lost = append(lost, fmt.Sprint(tid, " about ", testbed.ID(n)))
	}
	unkept := maps.Clone(w.garbage)
	for _, letter := range w.bed.AllRecords(w.bed.DeadLetterTopic()) {
		delete(unkept, string(letter.Value))
	}
	return slices.AppendSeq(lost, maps.Keys(unkept))
}

func (w *world) current(n int, m gjson.Result) bool {
	if !w.public(n) {
		return !m.Exists() || m.Get("deleted").Bool()
	}
	d := &w.documents[n]
	return m.Get("content").Raw == string(d.content(n)) && m.Get("metadata.0.thing.prefLabel").Int() == int64(d.annotations) &&
		m.Get("internalContent.lastModified").Str == testbed.Stamp(d.number) && m.Get("recipes.0").Exists() == d.recipe
}

// misordered takes one document's messages by version, and lists those that show an older state than a lower version.
func misordered(messages []gjson.Result) (found []string) {
	var before gjson.Result
	for _, m := range messages {
		if m.Get("content").Type == gjson.Null {
			continue
		}
		older := func(path string) bool { return m.Get(path).Int() < before.Get(path).Int() }
		// Internal content says which revision it goes with, and a delete in between starts the annotations again.
		sameInternal := m.Get("internalContent.lastModified").Exists() && m.Get("internalContent.lastModified").Str == before.Get("internalContent.lastModified").Str
		if older("content.revision") || sameInternal && older("metadata.0.thing.prefLabel") {
			found = append(found, fmt.Sprintf("%s\nis staler than\n%s\n", m.Raw, before.Raw))
		}
		before = m
	}
	return found
}
