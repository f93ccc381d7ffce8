package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// judge holds each message against what has been removed, and the last messages against the truth.
type judge struct {
	*world
	faults     []string
	unanswered map[string]bool
	// announced has when each document's first event was stored.
	announced map[model.UUID]time.Duration
	// takedowns has when each document's were made and undone, in turn.
	takedowns map[model.UUID][]time.Duration
	// removals has when the service first stored that a revision removes its document.
	removals map[model.UUID][]removal
	// wasKeptBack has the documents that a filter has ever kept back.
	wasKeptBack map[model.UUID]bool
	// lastRelease has when a change last went by itself, by whether it was an exposure.
	lastRelease map[bool]time.Duration
}

type removal struct {
	number int
	stored time.Duration
	// removed is the time of the revision that was out until then, or 0 once the document has returned.
	removed model.Instant
}

func newJudge(w *world) judge {
	return judge{
		world: w, unanswered: map[string]bool{}, announced: map[model.UUID]time.Duration{},
		takedowns: map[model.UUID][]time.Duration{}, removals: map[model.UUID][]removal{},
		wasKeptBack: map[model.UUID]bool{}, lastRelease: map[bool]time.Duration{},
	}
}

func (j *judge) fault(format string, args ...any) {
	j.faults = append(j.faults, fmt.Sprintf(format, args...))
	j.note("FAULT: "+format, args...)
}

func (j *judge) isTakenDown(id model.UUID) bool { return len(j.takedowns[id])%2 == 1 }

// restored forgets what the service cannot regain from Kafka: the removals that it had sent no message about, and the brake's count.
func (j *judge) restored() {
	clear(j.lastRelease)
	clear(j.announced)
	for _, id := range j.newsroom.ids {
		if last, _ := j.lastMessages(id); last == nil || !last.Deleted {
			delete(j.removals, id)
		}
	}
}

// saved is told of every write of a row.
func (j *judge) saved(before, after store.Document) {
	id := after.UUID
	if after.Newest.Announced && !before.Newest.Announced {
		j.announced[id] = j.elapsed()
	}
	if after.State.Out() {
		for i := range j.removals[id] {
			j.removals[id][i].removed = 0
		}
	}
	if after.State != rules.Deleted && after.State != rules.Withdrawn || before.State.Removed() {
		return
	}
	for _, r := range j.newsroom.revisions[id] {
		removes := r.nature == deleted || r.nature == restricted || r.nature == unlaunched
		if removes && r.time() == after.Newest.Time {
			j.removals[id] = append(j.removals[id], removal{r.number, j.elapsed(), before.Allowed.Time})
		}
	}
}

// orderIsKnown is unset where a removed revision's return cannot be told from a later edit.
func (j *judge) orderIsKnown() bool { return j.timesGiveOrder() && !j.traits.longLag }

// timesGiveOrder is unset where the service cannot know which of two revisions is the later.
func (j *judge) timesGiveOrder() bool {
	// A restore forgets which revision withdrew a document, and a store that is behind does not tell.
	forgetsOrder := j.traits.restores && (j.traits.lag || j.traits.longLag)
	return !j.traits.fastPublisher && !j.traits.untimed && !forgetsOrder
}

// sent judges a message by what was stored when its sender last looked.
func (j *judge) sent(sender *actor, record []byte) {
	message := parse(record)
	if message.Content != nil {
		j.mayShow(message.UUID, numberOf(message.Content.Raw), sender.saved, restricted, embargoed, invalid, placeholder)
	}
	if message.InternalContent.Kind() == '{' && !j.traits.builtInStore {
		j.mayShow(message.UUID, numberOf(message.InternalContent), sender.saved, restricted, embargoed)
	}
	checked := sender.checked
	if checked == 0 {
		checked = sender.saved
	}
	for _, entry := range model.ParseDependencies(message.Dependencies).All() {
		if entry.Content != nil {
			j.mayShow(entry.UUID, numberOf(entry.Content), checked, restricted, embargoed, invalid)
		}
	}
}

// clockSlack is how far a replica's clock may be ahead.
func (j *judge) clockSlack() time.Duration {
	if j.traits.skewedReplicas {
		return mostSkew
	}
	return 0
}

func (j *judge) mayShow(id model.UUID, number int, decided time.Duration, barred ...nature) {
	r := j.newsroom.revisions[id][number-1]
	early := r.nature == scheduled && time.Now().Add(j.clockSlack()).Before(r.release)
	policyHasBeenOpen := slices.ContainsFunc(j.newsroom.spells, func(s spell) bool { return s.kind == policyAllows })
	isPolicysError := policyHasBeenOpen && (r.nature == restricted || r.nature == embargoed)
	if slices.Contains(barred, r.nature) && !isPolicysError || r.nature == unlaunched || early {
		j.fault("revision %d of %s was sent, which is %s", number, short(id), r.nature)
	}
	if changes, _ := slices.BinarySearch(j.takedowns[id], decided); changes%2 == 1 {
		j.fault("%s was sent while it was taken down", short(id))
	}
	for _, removal := range j.removals[id] {
		// No store lags for the ten minutes after which the very revision that was removed is believed.
		mustStayRemoved := j.orderIsKnown() || j.timesGiveOrder() && r.time() == removal.removed
		if mustStayRemoved && number < removal.number && removal.stored < decided {
			j.fault("revision %d of %s was sent after revision %d had removed it", number, short(id), removal.number)
		}
	}
}

func (j *judge) checkEnd() {
	for _, id := range slices.Sorted(maps.Keys(j.unanswered)) {
		j.fault("the event %s has no message and no reason", id)
	}
	for _, job := range j.queue.jobs {
		if !store.IsPrecaution(job.Kind) && job.Kind != store.Timed {
			j.fault("a job is left: %s of %s, %s", job.Kind, short(model.UUID(job.Key)), job.Error)
		}
	}
	for _, id := range j.newsroom.ids {
		last, highest := j.lastMessages(id)
		j.checkCurrent(id, last, "last message on the combined topic")
		j.checkCurrent(id, highest, "message with the highest version")
	}
}

// lastMessages also checks that a higher version is never staler.
func (j *judge) lastMessages(id model.UUID) (last, highest *model.Message) {
	var all []*model.Message
	for i, record := range slices.Concat(j.kafka.combined.records, j.kafka.forced.records) {
		if string(record.Key) == string(id) {
			all = append(all, parse(record.Value))
			if i < len(j.kafka.combined.records) {
				last = all[len(all)-1]
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *model.Message) int { return int(a.Version - b.Version) })
	newest := 0
	for _, highest = range all {
		if highest.Content == nil || !j.orderIsKnown() {
			continue
		}
		number := numberOf(highest.Content.Raw)
		if number < newest {
			j.fault("revision %d of %s has a higher version than revision %d", number, short(id), newest)
		}
		newest = max(newest, number)
	}
	return last, highest
}

// truth is a document's current revision, and the status that its dependants should give it.
func (j *judge) truth(id model.UUID) (revision, model.Status) {
	r := j.newsroom.at(id, j.elapsed())
	switch {
	case j.isTakenDown(id):
		return r, model.StatusWithheld
	case r.number == 0 || r.nature == deleted:
		return r, model.StatusMissing
	case r.nature == restricted || r.nature == unlaunched || r.nature == sensitive && j.newsroom.strict:
		return r, model.StatusWithheld
	case r.nature == embargoed || r.nature == invalid:
		return r, model.StatusUnavailable
	}
	return r, model.StatusOK
}

func (j *judge) checkCurrent(id model.UUID, message *model.Message, which string) {
	r, status := j.truth(id)
	shows := message != nil && !message.Deleted
	stale := func(format string, args ...any) {
		j.fault("the %s of %s %s", which, short(id), fmt.Sprintf(format, args...))
	}
	switch {
	case status == model.StatusUnavailable && shows: // An earlier revision stands, less what has been removed.
		for _, entry := range model.ParseDependencies(message.Dependencies).All() {
			if j.database.row(entry.UUID).State.Removed() && entry.Content != nil {
				stale("still shows %s, which is removed", short(entry.UUID))
			}
		}
	case status != model.StatusOK || r.nature == placeholder:
		if shows {
			stale("shows it, although it is %s and %s", r.nature, status)
		}
	case message == nil && len(j.kafka.forced.records) > 0 && !j.database.row(id).Newest.Announced: // Only an operator has asked for it.
	case !shows || message.Content == nil || numberOf(message.Content.Raw) != r.number:
		stale("does not show revision %d", r.number)
	case numberOf(message.InternalContent) != r.number && !j.traits.builtInStore:
		stale("has old internal content")
	case gjson.GetBytes(message.Metadata, "0.thing.edit").Raw != fmt.Sprint(j.newsroom.annotations[id]):
		stale("has old annotations")
	default:
		j.checkTargets(message, stale)
	}
}

func (j *judge) checkTargets(message *model.Message, stale func(string, ...any)) {
	for _, entry := range model.ParseDependencies(message.Dependencies).All() {
		r, status := j.truth(entry.UUID)
		switch {
		case status != model.StatusOK && entry.Content != nil:
			stale("shows %s, which is %s", short(entry.UUID), status)
		case status == model.StatusOK && numberOf(entry.Content) != r.number:
			stale("does not show revision %d of %s", r.number, short(entry.UUID))
		}
	}
}

func parse(record []byte) *model.Message {
	message, err := model.ParseMessage(record)
	if err != nil {
		panic(err)
	}
	return message
}

func numberOf(document []byte) int { return int(gjson.GetBytes(document, "number").Int()) }
