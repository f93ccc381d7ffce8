package fronts

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"post-publication-combiner/clients"
	"post-publication-combiner/model"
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
	seen       map[model.UUID]search.Story
	draftsTook time.Duration
	// draftsFailed asks for another try soon, since nothing will announce the service's return.
	draftsFailed bool
}

func (o *Output) newReader(t target, last storedSources) *reader {
	return &reader{Output: o, target: t, lastTrails: last.trails, sources: newSources(), unreadable: map[string]error{}, seen: map[model.UUID]search.Story{}}
}

// readCollections fills sources.trails, and unreadable.
func (r *reader) readCollections(ctx context.Context, ids ...string) error {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return r.sources.watches[watchFile(collectionKey(id))] })
	parsed, problems := make([]collectionFile, len(ids)), make([]error, len(ids))
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	for i, id := range ids {
		reads.Go(func() error {
			file, err := r.read(ctx, collectionKey(id))
			if file.body != nil {
				problems[i] = decodeObject(file.body, "", &parsed[i])
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	var last map[string]collectionFile
	for i, id := range ids {
		if r.unreadable[id] = problems[i]; problems[i] != nil {
			if last == nil {
				_ = json.Unmarshal([]byte(r.lastTrails), &last) // It is empty before the first pressing.
			}
			parsed[i] = last[id]
		}
		if r.stage == live {
			parsed[i].Draft = nil
		}
		r.sources.trails[id], r.sources.watches[watchFile(collectionKey(id))] = parsed[i], true
	}
	return nil
}

// published returns a story for each name, which has an Absence unless it is in the index.
func (r *reader) published(ctx context.Context, names []string) ([]search.Story, error) {
	for i, name := range names {
		if name = strings.TrimSpace(model.OneLine(name)); len(name) > 2*model.MaxNameBytes {
			name = ""
		}
		names[i] = name
		if _, isUUID := model.ParseUUID(name); !isUUID && name != "" {
			for _, spelling := range model.Spellings(name) {
				r.sources.watches[watchName(spelling)] = true
			}
		}
	}
	ids, err := r.db.ResolveAll(ctx, names)
	if err != nil {
		return nil, err
	}
	unseen := slices.DeleteFunc(slices.Clone(ids), func(id model.UUID) bool { return r.seen[id].UUID == id })
	found, err := r.index.Stories(ctx, unseen)
	for _, story := range found {
		r.note(story)
	}
	stories := make([]search.Story, len(ids))
	for i, id := range ids {
		if stories[i] = r.seen[id]; id == "" {
			stories[i].Absence = "no published document has this name"
		}
	}
	return stories, err
}

func (r *reader) note(story search.Story) {
	r.seen[story.UUID], r.sources.watches[watchStory(story.UUID)] = story, true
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
	for i := range stories {
		if story := &stories[i]; story.Absence == search.Unpublished || story.Absence == search.Deleted {
			reads.Go(func() error { return r.readDraft(ctx, story) })
		}
	}
	r.draftsFailed = reads.Wait() != nil || r.draftsFailed
	r.draftsTook += time.Since(start)
	return stories, nil
}

func (r *reader) readDraft(ctx context.Context, story *search.Story) error {
	document, err := r.env.Drafts.Get(ctx, clients.Caller{TransactionID: model.NewTransactionID(), Impatient: true}, story.UUID)
	switch {
	case err != nil:
		story.Absence += search.Absence(fmt.Sprint(", and its draft cannot be fetched: ", err))
	case document == nil:
		story.Absence += ", and it has no draft"
	default:
		*story = search.StoryOf(story.UUID, document, nil)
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
		r.note(story)
	}
	r.sources.queries[source] = max(r.sources.queries[source], query.ReachOf(found, limit))
	return found, err
}
