package fronts

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/clients"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/search"
)

const (
	readsAtOnce = 4
	// draftsTimeout is all that one pressing waits for the drafts service.
	draftsTimeout = 3 * time.Second
)

// reader gets one pressing its inputs, and notes each as a source.
type reader struct {
	*resolver
	target
	lastTrails string

	// changes is the count of changes from before the pressing read anything: see resultsKey.
	changes     int64
	sources     sources
	collections map[string]*collection
	// drafted has the stories that are shown from their drafts.
	drafted    map[model.UUID]bool
	draftsTook time.Duration
	// bucketFailed and draftsFailed ask for another pressing soon, since nothing announces the end of such a failure.
	bucketFailed, draftsFailed bool
}

func (o *Output) newReader(t target, last storedSources, changes int64) *reader {
	return &reader{
		resolver: o.newResolver(), target: t, lastTrails: last.trails, changes: changes, sources: newSources(),
		collections: map[string]*collection{}, drafted: map[model.UUID]bool{},
	}
}

// readCollections reads some collections and their stories. A file that cannot be fetched or parsed keeps its last trails.
func (r *reader) readCollections(ctx context.Context, ids []string) error {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	states, err := readCollectionStates(ctx, r.db, ids...)
	if err != nil {
		return err
	}
	collections := make([]*collection, len(ids))
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	for i, id := range ids {
		reads.Go(func() error {
			file, err := r.read(ctx, collectionKey(id))
			if err != nil {
				collections[i] = &collection{id: id, collectionState: states[id], unreadable: err}
				return err
			}
			collections[i] = parseCollection(id, states[id], file.body)
			return nil
		})
	}
	r.bucketFailed = reads.Wait() != nil
	var last map[string]collectionFile
	for _, c := range collections {
		if c.unreadable != nil {
			if last == nil {
				_ = json.Unmarshal([]byte(r.lastTrails), &last) // It is empty before the first pressing.
			}
			c.use(last[c.id])
		}
		kept := c.collectionFile
		if r.stage == live {
			kept.Draft = nil
		}
		r.collections[c.id] = c
		r.sources.trails[c.id] = kept
		r.sources.watches[watchFile(collectionKey(c.id))] = true
	}
	_, err = r.track(ctx, collections...) // Whatever has stored another state queues another pressing.
	return err
}

// storyAt finds the document that has a name now.
func (r *reader) storyAt(ctx context.Context, name string) (search.Story, error) {
	name = model.CleanName(name)
	if err := r.resolve(ctx, []string{name}); err != nil {
		return search.Story{}, err
	}
	return r.watchNamed(name), nil
}

// watchNamed is storyNamed, and has the front pressed again when the name comes to mean something else.
func (r *reader) watchNamed(name string) search.Story {
	found := r.storyNamed(name)
	if _, isUUID := model.ParseUUID(name); !isUUID {
		spellings := slices.Concat(model.Spellings(name), model.Spellings(basePathOf(name)))
		if guide, _ := splitPart(name); found.UUID == "" {
			spellings = append(spellings, model.Spellings(guide)...)
		}
		for _, spelling := range spellings {
			r.sources.watches[watchName(spelling)] = true
		}
	}
	if found.UUID != "" {
		r.sources.watches[watchStory(found.UUID)] = true
	}
	return found
}

// storiesOf gives each of a collection's trails its story, which has an Absence unless it can be shown.
// A draft front also gets the drafts of stories that are not published, unless they were withdrawn.
func (r *reader) storiesOf(ctx context.Context, c *collection, trails []trail) []search.Story {
	stories := make([]search.Story, len(trails))
	for i, t := range trails {
		id := c.stories[t.storyName]
		switch {
		case id != "":
			stories[i] = r.seen[id]
			r.sources.watches[watchStory(id)] = true
		case t.storyName != "":
			stories[i] = r.watchNamed(t.storyName)
		default:
			stories[i].Absence = unknownName
		}
	}
	if r.stage == draft && r.env.Drafts != nil {
		r.readDrafts(ctx, stories)
	}
	return stories
}

func (r *reader) readDrafts(ctx context.Context, stories []search.Story) {
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, draftsTimeout-r.draftsTook)
	defer cancel()
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	for i, story := range stories {
		if slices.Contains([]search.Absence{search.Unpublished, search.Deleted, search.Redirect}, story.Absence) {
			r.drafted[story.UUID] = true
			reads.Go(func() error { return r.readDraft(ctx, &stories[i]) })
		}
	}
	r.draftsFailed = reads.Wait() != nil || r.draftsFailed
	r.draftsTook += time.Since(start)
}

func (r *reader) readDraft(ctx context.Context, absent *search.Story) error {
	document, err := r.env.Drafts.Get(ctx, clients.Caller{TransactionID: model.NewTransactionID(), FailsFast: true}, absent.UUID)
	switch {
	case err != nil:
		absent.Absence += search.Absence(fmt.Sprint(", and its draft cannot be fetched: ", err))
	case document == nil:
		absent.Absence += ", and it has no draft"
	default:
		*absent = search.StoryOf(r.env.Story(&model.Message{UUID: absent.UUID, Content: document}))
	}
	return err
}
