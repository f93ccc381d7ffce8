package fronts

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/clients"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/outputs/search"
)

const (
	readsAtOnce = 4
	// draftPatience is all that one pressing waits for the drafts service.
	draftPatience = 3 * time.Second
)

// reader gets one pressing its inputs, and notes each as a source.
type reader struct {
	*Output
	target
	lastTrails string

	sources    sources
	unreadable map[string]error
	// ids and seen save a second look-up. An unknown name has the id "".
	ids        map[string]model.UUID
	seen       map[model.UUID]search.Story
	draftsTook time.Duration
	// These ask for another try soon, since nothing will announce the end of the failure.
	bucketFailed, draftsFailed bool
}

func (o *Output) newReader(t target, last storedSources) *reader {
	return &reader{
		Output: o, target: t, lastTrails: last.trails, sources: newSources(),
		unreadable: map[string]error{}, ids: map[string]model.UUID{}, seen: map[model.UUID]search.Story{},
	}
}

// readCollections fills sources.trails. A file that cannot be fetched or parsed is noted in unreadable, and keeps its last trails.
func (r *reader) readCollections(ctx context.Context, ids ...string) {
	ids = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(id string) bool { return r.sources.watches[watchFile(collectionKey(id))] })
	parsed, problems := make([]collectionFile, len(ids)), make([]error, len(ids))
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	for i, id := range ids {
		reads.Go(func() error {
			file, err := r.read(ctx, collectionKey(id))
			problems[i] = err
			if err == nil && file.body != nil {
				problems[i] = decodeObject(file.body, "", &parsed[i])
			}
			return err
		})
	}
	r.bucketFailed = reads.Wait() != nil || r.bucketFailed
	var last map[string]collectionFile
	for i, id := range ids {
		r.unreadable[id] = problems[i]
		if problems[i] != nil {
			if last == nil {
				_ = json.Unmarshal([]byte(r.lastTrails), &last) // It is empty before the first pressing.
			}
			parsed[i] = last[id]
		}
		if r.stage == live {
			parsed[i].Draft = nil
		}
		r.sources.trails[id] = parsed[i]
		r.sources.watches[watchFile(collectionKey(id))] = true
	}
}

// lookUp fills ids and seen, in two queries for any number of names.
func (r *reader) lookUp(ctx context.Context, names []string) error {
	var unknown []string
	for _, name := range names {
		name = model.CleanName(name)
		if _, known := r.ids[name]; !known {
			r.ids[name] = ""
			unknown = append(unknown, name)
		}
	}
	ids, err := r.env.Store.ResolveAll(ctx, unknown)
	if err != nil {
		return err
	}
	for i, name := range unknown {
		r.ids[name] = ids[i]
	}
	found, err := r.index.Stories(ctx, slices.DeleteFunc(ids, func(id model.UUID) bool { return r.seen[id].UUID == id }))
	maps.Copy(r.seen, found)
	return err
}

// published returns a story for each name, which has an Absence unless it is in the index.
func (r *reader) published(ctx context.Context, names []string) ([]search.Story, error) {
	if err := r.lookUp(ctx, names); err != nil {
		return nil, err
	}
	stories := make([]search.Story, len(names))
	for i, name := range names {
		name = model.CleanName(name)
		if _, isUUID := model.ParseUUID(name); !isUUID && name != "" {
			for _, spelling := range model.Spellings(name) {
				r.sources.watches[watchName(spelling)] = true
			}
		}
		stories[i].Absence = "no published document has this name"
		id := r.ids[name]
		if id != "" {
			stories[i] = r.seen[id]
			r.sources.watches[watchStory(id)] = true
		}
	}
	return stories, nil
}

// named is published, but a draft front also gets the drafts of stories that are not published, unless they were withdrawn.
func (r *reader) named(ctx context.Context, names []string) ([]search.Story, error) {
	stories, err := r.published(ctx, names)
	if err != nil || r.stage != draft || r.env.Drafts == nil {
		return stories, err
	}
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, draftPatience-r.draftsTook)
	defer cancel()
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	for i, story := range stories {
		if story.Absence == search.Unpublished || story.Absence == search.Deleted {
			reads.Go(func() error { return r.readDraft(ctx, &stories[i]) })
		}
	}
	r.draftsFailed = reads.Wait() != nil || r.draftsFailed
	r.draftsTook += time.Since(start)
	return stories, nil
}

func (r *reader) readDraft(ctx context.Context, absent *search.Story) error {
	document, err := r.env.Drafts.Get(ctx, clients.Caller{TransactionID: model.NewTransactionID(), Impatient: true}, absent.UUID)
	switch {
	case err != nil:
		absent.Absence += search.Absence(fmt.Sprint(", and its draft cannot be fetched: ", err))
	case document == nil:
		absent.Absence += ", and it has no draft"
	default:
		*absent = search.StoryOf(story.Of(&model.Message{UUID: absent.UUID, Content: document}))
	}
	return err
}

// find runs a query, whose text is source, and passes over some stories that have been read already.
func (r *reader) find(ctx context.Context, source string, query search.Query, limit int, except []model.UUID) ([]search.Story, error) {
	if limit == 0 {
		return nil, nil
	}
	unwanted := make([]search.Story, len(except))
	for i, id := range except {
		unwanted[i] = r.seen[id]
	}
	found, err := r.index.Find(ctx, query, limit, unwanted)
	for _, story := range found {
		r.seen[story.UUID] = story
		r.sources.watches[watchStory(story.UUID)] = true
	}
	r.sources.queries[source] = max(r.sources.queries[source], query.ReachOf(found, limit))
	// Find passes over stories by their positions, so it misses one whose date has just changed.
	return slices.DeleteFunc(found, func(story search.Story) bool { return slices.Contains(except, story.UUID) }), err
}
