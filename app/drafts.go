package app

import (
	"context"
	"time"

	"post-publication-combiner/clients"
	"post-publication-combiner/clients/content"
	"post-publication-combiner/model"
	"post-publication-combiner/model/submission"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/processor/dependencies"
	"post-publication-combiner/processor/facts"
)

// connectDrafts lets the outputs preview revisions that are not public yet, and lets the built-in store ask the outputs whether a document
// that is being written has problems.
func (r *replica) connectDrafts(env *output.Env, sources *facts.Sources) {
	graph := dependencies.New(r.store, sources, r.config.DependencyPaths, r.outputs.ShowsImplied(), r.budget, time.Now)
	env.Combine = func(ctx context.Context, caller clients.Caller, id model.UUID, draft *model.Document) (*model.Message, error) {
		resolved, err := graph.Resolve(ctx, dependencies.Request{UUID: id, Content: draft, Caller: caller, Sources: sources, DryRun: true})
		if err != nil {
			return nil, err
		}
		message := submission.MessageOf(id, draft)
		message.Dependencies = resolved.Encoded
		if r.content != nil {
			message.Metadata, err = r.content.Annotations(ctx, id)
		}
		return message, err
	}
	if r.content == nil {
		return
	}
	env.Drafts = content.Drafts{Store: r.content, Edition: content.WaitingEdition}
	env.Scheduled = content.Drafts{Store: r.content, Edition: content.ScheduledEdition}
	r.content.DraftKinds = r.outputs.DraftKinds()
	r.store.UnsentNames = r.content.WaitingNames
	if inspector := r.outputs.Inspector(); inspector != nil {
		r.content.Inspect = inspector.Inspect
	}
}
