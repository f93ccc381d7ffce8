package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

const (
	// Things happen until changesEnd. The faults that they begin are over by faultsEnd.
	changesEnd = 30 * time.Second
	faultsEnd  = changesEnd + 50*time.Second
	// settling is how long after that the promise may take to hold.
	settling = 2 * time.Minute
	// mostSkew is how far a replica's clock may be wrong.
	mostSkew = 3 * time.Second
)

// live runs one history, within a synctest bubble.
func live(ctx context.Context, seed uint64, tracing bool, tables tables) *world {
	w := &world{seed: seed, random: rand.New(rand.NewPCG(seed, 0)), start: time.Now(), tracing: tracing}
	life, end := context.WithCancel(ctx)
	w.life = life
	w.newsroom = newsroom{world: w, revisions: map[model.UUID][]revision{}, annotations: map[model.UUID]int{}}
	w.database = database{world: w, tables: tables}
	w.queue = jobQueue{world: w, leased: map[*queue.Job]*queuedJob{}}
	w.kafka = kafka{
		world: w, combined: topic{world: w, name: "combined"}, forced: topic{world: w, name: "forced"}, work: topic{world: w},
		lanes: map[model.UUID]*lane{},
	}
	w.judge = newJudge(w)
	w.drawTraits()
	w.note("%+v", w.traits)
	for range 1 + w.random.IntN(3) {
		w.startReplica()
	}
	for n := range 1 + w.random.IntN(4) {
		w.newsroom.ids = append(w.newsroom.ids, model.UUID(fmt.Sprintf("00000000-0000-4000-8000-00000000000%d", n+1)))
	}

	// Changes come in bursts, in which they race with each other.
	for range 2 + w.random.IntN(8) {
		burst := between(w.random, 0, changesEnd-time.Second)
		for range 1 + w.random.IntN(5) {
			w.after(burst+between(w.random, 0, []time.Duration{40 * time.Millisecond, time.Second}[w.random.IntN(2)]), w.happen)
		}
	}
	if w.traits.restores {
		taken := between(w.random, 0, changesEnd)
		w.after(taken, w.backUp)
		w.after(taken+between(w.random, 1, 20*time.Second), w.restore)
	}
	time.Sleep(faultsEnd + settling)
	w.locked(w.judge.checkHolds)
	if w.needsOperator() {
		w.locked(func() { w.startPass(store.Audit) })
		time.Sleep(settling)
	}
	if !w.judge.orderIsKnown() || w.traits.longErrors { // The return of a removed revision is not believed for ten minutes.
		time.Sleep(11 * time.Minute)
	}
	// One confirmed change can lead to another.
	for confirmed := true; confirmed && w.elapsed() < time.Hour; {
		w.locked(func() { confirmed = w.database.confirmHolds() })
		if confirmed {
			time.Sleep(settling)
		}
	}
	w.Lock()
	w.judge.checkEnd()
	w.Unlock()
	end()
	w.running.Wait()
	return w
}

func (w *world) locked(change func()) {
	w.Lock()
	defer w.Unlock()
	change()
}

// needsOperator reports whether it may take an audit, and a confirmation, to put things right: where something has changed
// that no event announces or no time puts in order, or where an event has met a filter that was wrong.
func (w *world) needsOperator() bool {
	return w.traits.lostEvents || w.traits.changedPolicy || w.traits.untimed || w.traits.wrongFilters
}

// startPass has each document that the service knows looked at.
func (w *world) startPass(kind queue.Kind) {
	w.note("a pass of the kind %s begins", kind)
	for _, id := range w.newsroom.ids {
		if w.elapsed() > faultsEnd || w.database.row(id).Revision != 0 {
			w.queue.add(queue.Job{Kind: kind, Key: string(id), TransactionID: "tid_pass"})
		}
	}
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

// happen makes one change or begins one fault.
func (w *world) happen() {
	id, t := pick(w.random, w.newsroom.ids...), w.traits
	alive := slices.DeleteFunc(slices.Clone(w.replicas), func(r *replica) bool { return r.crashed })
	switch roll := w.random.IntN(20); {
	case roll < 2:
		w.annotate(id)
	case roll == 2 && w.database.row(id).Revision != 0:
		w.queue.add(queue.Job{Kind: pick(w.random, forceRequest, store.Reindex), Key: string(id), TransactionID: "tid_operator"})
	case roll < 5 && t.takedowns:
		w.database.takeDown(id, w.random.IntN(3) > 0)
	case roll == 5 && t.crashes && len(alive) > 0:
		w.crash(pick(w.random, alive...))
	case roll == 6 && t.freezes && len(alive) > 0:
		w.freeze(pick(w.random, alive...), between(w.random, time.Second, 25*time.Second), w.random.IntN(2) == 0)
	case roll == 7 && t.changedPolicy:
		w.newsroom.strict = !w.newsroom.strict
		w.note("the policy's strictness becomes %t", w.newsroom.strict)
	case roll >= 8 && roll < 11:
		w.misbehave(id)
	case roll >= 11 && roll < 13 && t.passes:
		w.startPass(pick(w.random, store.BackgroundAudit, store.BackgroundAudit, store.Audit))
	default:
		w.publish(id)
	}
}

func (w *world) misbehave(id model.UUID) {
	var kinds []spellKind
	for _, offer := range []struct {
		has   bool
		kinds []spellKind
	}{
		{w.traits.lag || w.traits.longLag, []spellKind{storeLags, storeLags, internalLags}},
		{w.traits.failures, []spellKind{storeFails, internalFails, outage}},
		{w.traits.wrongAnswers || w.traits.longErrors, []spellKind{policySkips}},
		{(w.traits.wrongAnswers || w.traits.longErrors) && !w.traits.builtInStore, []spellKind{storeForgets, noAnnotations}},
		{w.traits.wrongFilters, []spellKind{policyAllows, typesMistyped}},
	} {
		if offer.has {
			kinds = append(kinds, offer.kinds...)
		}
	}
	if len(kinds) == 0 {
		return
	}
	s := spell{kind: pick(w.random, kinds...), id: pick(w.random, id, ""), start: w.elapsed()}
	s.end = s.start + between(w.random, 0, 8*time.Second)
	isWrongAnswer := slices.Contains([]spellKind{storeForgets, noAnnotations, policySkips, typesMistyped}, s.kind)
	if s.kind == storeLags && w.traits.longLag || isWrongAnswer && w.traits.longErrors {
		s.end = s.start + between(w.random, 0, 45*time.Second)
	}
	if slices.Contains([]spellKind{outage, policySkips, policyAllows, typesMistyped}, s.kind) {
		s.id = ""
	}
	w.newsroom.spells = append(w.newsroom.spells, s)
	if s.kind == typesMistyped {
		w.newsroom.applyTypes()
		w.after(s.end-s.start, w.newsroom.applyTypes)
	}
	w.note("%s for %q until %.3f", s.kind, short(s.id), s.end.Seconds())
}

func (w *world) publish(id model.UUID) {
	n := &w.newsroom
	r := revision{id: id, number: len(n.revisions[id]) + 1, made: w.elapsed()}
	r.nature = pick(w.random, ordinary, ordinary, ordinary, ordinary, ordinary, ordinary, deleted, deleted,
		restricted, embargoed, sensitive, invalid, placeholder, unlaunched, scheduled, scheduled)
	r.release = time.Now().Add(between(w.random, 0, faultsEnd-changesEnd))
	// A document that has had no event is the metadata rule's alone, also for a look that began before its first.
	since, announced := w.judge.announced[id]
	looksAreSlow := w.traits.freezes || w.traits.failures
	mayMeetSuchLook := !announced || w.elapsed()-since < 5*time.Second || looksAreSlow
	if r.nature == embargoed && mayMeetSuchLook {
		r.nature = ordinary
	}
	clock := time.Now()
	if w.traits.fastPublisher && w.random.IntN(3) == 0 {
		clock = clock.Add(10 * time.Minute)
	}
	if !w.traits.untimed || w.random.IntN(3) > 0 {
		r.modified = clock.UTC().Format("2006-01-02T15:04:05.000000Z")
	}
	for _, target := range n.ids {
		if w.traits.dependencies && w.random.IntN(3) == 0 {
			r.targets = append(r.targets, target)
		}
	}
	n.revisions[id] = append(n.revisions[id], r)
	w.note("revision %d of %s is %s, modified %q, with the targets %v", r.number, short(id), r.nature, r.modified, shortAll(r.targets))
	w.announceRevision(r)
	if r.nature == deleted && r.number > 1 && w.traits.longLag && w.traits.disorder {
		w.lagBehindDelete(r)
	}
}

func (w *world) announceRevision(r revision) {
	body := fmt.Sprintf(`"contentUri":"http://a.example","payload":%s`, r.json())
	if r.nature == deleted && w.traits.emptyDeletes {
		body = fmt.Sprintf(`"contentUri":"http://a.example/%s","lastModified":%q,"payload":null`, r.id, r.modified)
	}
	w.announce(model.TriggerContent, fmt.Sprintf("tid_%s_revision_%d", short(r.id), r.number), body)
}

// lagBehindDelete has the store go on serving a deleted revision whose event is replayed, which chance alone seldom brings about.
func (w *world) lagBehindDelete(r revision) {
	s := spell{kind: storeLags, id: r.id, start: r.made - 1, end: r.made + 45*time.Second}
	w.newsroom.spells = append(w.newsroom.spells, s)
	w.note("%s for %q until %.3f", s.kind, short(s.id), s.end.Seconds())
	w.after(time.Second, func() { w.announceRevision(w.newsroom.revisions[r.id][r.number-2]) })
}

func (w *world) annotate(id model.UUID) {
	w.newsroom.annotations[id]++
	transactionID := fmt.Sprintf("tid_%s_annotations_%d", short(id), w.newsroom.annotations[id])
	w.announce(model.TriggerAnnotations, transactionID, fmt.Sprintf(`"contentUri":"http://a.example","payload":{"uuid":%q}`, id))
}

// announce sends an event, which may be lost, late or repeated, and may have waited in its topic for long.
func (w *world) announce(kind model.TriggerKind, transactionID, members string) {
	record := fmt.Appendf(nil, "FTMSG/1.0\nX-Request-Id: %s\nOrigin-System-Id: desk\n\n{%s}", transactionID, members)
	if w.traits.lostEvents && w.random.IntN(4) == 0 {
		w.note("%s is lost", transactionID)
		return
	}
	copies := 1
	if w.traits.disorder && w.random.IntN(4) == 0 {
		copies++
	}
	for range copies {
		delay, written := between(w.random, 0, 5*time.Millisecond), time.Now()
		if w.traits.disorder && w.random.IntN(3) == 0 {
			delay = between(w.random, 0, 15*time.Second)
		}
		if delay > time.Second && !w.traits.fastPublisher && w.random.IntN(2) == 0 {
			written = written.Add(-10 * time.Minute)
		}
		w.after(delay, func() { w.kafka.take(record, kind, written) })
	}
}
