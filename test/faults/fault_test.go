package faults

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

var (
	eventCount  = flag.Int("events", 0, "events to publish; 0 skips the test")
	faultCount  = flag.Int("faults", 0, "faults to cause; 0 is one of each kind")
	editsInARow = flag.Int("edits", 1, "edits of a document that come in a row, as those of a live blog do")
	withOutputs = flag.Bool("outputs", true, "run and judge every output too, with a reader of the change feed and a webhook's receiver")
	builtIn     = flag.Bool("builtin", false, "make the changes in the built-in store, and not upstream")
	upgradeFrom = flag.String("upgrade", "", "the commit of an earlier release to start with, and to upgrade from after two faults")
	only        = flag.String("only", "", "a regular expression for the names of the faults to cause")
	seed        = flag.Uint64("seed", 1, "decides the documents, their changes, and the order and length of the faults")
)

const (
	eventsPerDocument = 25
	allOutputs        = "recipes,snapshots,pages,search,fronts,messages"
)

// healingTime grows with the run, as the backlog that it may leave does.
func healingTime() time.Duration {
	return 5*time.Minute + time.Duration(*eventCount)*2*time.Millisecond
}

func newSite(t *testing.T) *site {
	s := &site{binary: testbed.Build(t), postgres: testbed.StartPostgres(t), random: rand.New(rand.NewPCG(*seed, 2))}
	if os.Getenv("TEST_KAFKA_CLUSTER") != "" {
		s.brokers = testbed.StartKafkaCluster(t)
	} else {
		s.brokers = []*testbed.Server{testbed.StartKafka(t, "")}
	}
	var addresses []string
	for _, broker := range s.brokers {
		addresses = append(addresses, broker.Address)
	}
	s.bed = testbed.NewOn(t, addresses, s.postgres.Address)
	database, err := url.Parse(s.bed.Env["DATABASE_URL"])
	require.NoError(t, err)
	s.proxy = testbed.StartProxy(t, database.Host)
	database.Host = s.proxy.Address
	s.bed.Env["DATABASE_URL"] = database.String()
	return s
}

func TestNothingIsLostOrStaleUnderFaults(t *testing.T) {
	if *eventCount == 0 {
		t.Skip("give -events to run it")
	}
	s := newSite(t)
	kinds := s.faults()
	require.NotEmpty(t, kinds, "no fault has such a name")
	count := cmp.Or(*faultCount, len(kinds))
	planned := plan(s.random, kinds, count)
	if *upgradeFrom != "" {
		planned = slices.Concat(faultsBeforeUpgrade, planned)
		count = len(planned)
	}
	s.eventsPerFault = *eventCount / count
	s.bed.UsePolicy()
	s.bed.Store.SetFault(slowForForce)
	s.bed.Env["UPSTREAM_TIMEOUT"] = "2s"
	if *builtIn {
		maps.Copy(s.bed.Env, testbed.Env{"CONTENT_STORE": "builtin", "WHITELISTED_CONTENT_TYPES": "Article"})
	}
	var receiver *consumer
	if *withOutputs {
		public, private, credentials := testbed.S3(t)
		maps.Copy(s.bed.Env, credentials)
		maps.Copy(s.bed.Env, testbed.Env{"OUTPUTS": allOutputs, "PUBLIC_BUCKET_URL": public, "BUCKET_URL": private})
		receiver = useReceiver(s.bed)
	}
	if *upgradeFrom != "" {
		s.startEarlier(buildRelease(t, *upgradeFrom))
	}
	w := newWorld(s, *seed, max(*eventCount / *editsInARow / eventsPerDocument / 8 * 8, 40))
	s.world = w
	for range replicas {
		s.add()
	}
	s.anyReplica().Ready().Idle()

	// The events are spread over the faults, so that each fault meets traffic and the last ones meet the final states.
	started := time.Now()
	var allowed atomic.Int64
	var publisher, readers sync.WaitGroup
	phone, healed := &app{site: s, titles: map[string]string{}}, make(chan struct{})
	feed := &feedReader{consumer: newConsumer("the change feed's reader"), site: s}
	if *withOutputs {
		readers.Go(func() { pollUntil(healed, phone.poll) })
		readers.Go(func() { pollUntil(healed, feed.poll) })
	}
	publisher.Go(func() { w.publish(s, &allowed) })
	for i, fault := range planned {
		w.fault.Add(1)
		allowed.Store(int64(*eventCount * (i + 1) / count))
		time.Sleep(time.Duration(200+s.random.IntN(800)) * time.Millisecond)
		t.Logf("%v, fault %d: %s", time.Since(started).Round(time.Second), i+1, fault.name)
		fault.run(s)
		time.Sleep(time.Second)
		s.until("the publisher", func(context.Context, *kgo.Client) error {
			w.publishing.Lock()
			defer w.publishing.Unlock()
			if int64(len(w.events)) < allowed.Load() {
				return errors.New("it is behind")
			}
			return nil
		})
	}
	publisher.Wait()
	w.requests.Wait()
	s.awaitQuiet()
	close(healed)
	readers.Wait()

	found := w.judge(s)
	t.Logf("seed %d, %d events, %d documents, %d faults, %d messages: %d lost, %d stale, %d stale dependants, %d versions out of order",
		*seed, len(w.events), len(w.documents), count, found.messages, len(found.lost), len(found.stale), len(found.staleDependants),
		len(found.misordered))
	var wrong []string
	if *withOutputs {
		feed.poll()
		wrong = slices.Concat(w.judgeOutputs(s, phone), feed.judge(w), receiver.judge(w))
		t.Logf("%d polls of the recipe feed, %d messages from the change feed with %d new starts, %d webhooks: %d faults in the outputs",
			phone.polls, feed.taken, feed.restarts, receiver.taken, len(wrong))
	}
	for what, list := range map[string][]string{"lost": found.lost, "stale": found.stale, "stale dependants": found.staleDependants,
		"misordered": found.misordered, "outputs": wrong} {
		assert.Empty(t, list[:min(len(list), 20)], what)
	}
}

// faults lists the kinds of fault that the flags ask for, and that the site can meet.
func (s *site) faults() []fault {
	kinds := slices.Clone(faults)
	if len(s.brokers) > 1 {
		kinds = append(kinds, fault{"elect a leader that is not in sync", long, (*site).electUncleanly})
	}
	// The built-in store has no upstream, and its announcements cannot be made again where Kafka has dropped them.
	needsUpstream := regexp.MustCompile("upstream|content topic|not in sync")
	chosen := regexp.MustCompile(*only)
	return slices.DeleteFunc(kinds, func(f fault) bool {
		return !chosen.MatchString(f.name) || *builtIn && needsUpstream.MatchString(f.name)
	})
}

// publish spreads each fault's share of the events over four seconds, so that they flow while it lasts.
func (w *world) publish(s *site, allowed *atomic.Int64) {
	last := time.Now()
	for done := false; !done && w.bed.T.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
		w.publishing.Lock()
		upTo := len(w.events) + int(min(time.Since(last).Seconds(), 1)*float64(s.eventsPerFault)/4)
		last = time.Now()
		var due []newsroom.Event
		for len(w.events) <= upTo && int64(len(w.events)) < allowed.Load() {
			due = append(due, w.step(s.ask)...)
		}
		done = len(w.events) >= *eventCount
		if done {
			due = append(due, w.late...)
		}
		w.announce(due)
		w.publishing.Unlock()
	}
}

// burst publishes so many edits. Its caller holds w.publishing.
func (w *world) burst(count int) []newsroom.Event {
	events := make([]newsroom.Event, count)
	for i := range events {
		n := w.pick()
		events[i] = w.edit(n)
		w.note(events[i], n)
	}
	w.announce(events)
	return events
}

// confirm announces those of some content events again that Kafka has acknowledged and dropped,
// as a broker does that has yet to hear of an unclean election or of its topic's deletion.
func (w *world) confirm(events []newsroom.Event) {
	dropped := map[string]newsroom.Event{}
	for _, event := range events {
		dropped[string(event.Value)] = event
	}
	w.readAll(w.bed.ContentTopic, func(record *kgo.Record) { delete(dropped, string(record.Value)) })
	if len(dropped) > 0 {
		w.bed.T.Logf("Kafka dropped %d events that it had acknowledged, so they are announced again", len(dropped))
		w.announce(slices.Collect(maps.Values(dropped)))
	}
}

// announce tries until Kafka has every event.
func (w *world) announce(events []newsroom.Event) {
	events = w.store(events)
	for ctx := w.bed.T.Context(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		records := make([]*kgo.Record, len(events))
		for i, event := range events {
			records[i] = &kgo.Record{Topic: event.Topic, Value: event.Value}
		}
		if w.publisher.ProduceSync(ctx, records...).FirstErr() == nil {
			return
		}
		w.publisher.PurgeTopicsFromProducing(w.bed.ContentTopic) // The client would not take a new topic for the old one.
	}
}

// awaitQuiet waits until nothing is left but second looks at guesses, which are minutes off: the result must not depend on those.
func (s *site) awaitQuiet() {
	for end, quiet := time.Now().Add(healingTime()), 0; quiet < 10; time.Sleep(500 * time.Millisecond) {
		status := s.anyReplica().Admin(http.MethodGet, "/admin/status", "")
		if quiet++; !status.Idle() || s.anyReplica().Admin(http.MethodGet, "/admin/pending", "").Get("parked.0").Exists() {
			quiet = 0
		}
		if time.Now().After(end) {
			s.bed.T.Fatalf("not quiet %v after the last fault: %s\n%s", healingTime(), status.Body,
				s.anyReplica().Admin(http.MethodGet, "/admin/pending", "").Body)
		}
	}
}
