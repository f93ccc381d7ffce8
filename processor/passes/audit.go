package passes

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
	"post-publication-combiner/processor"
	"post-publication-combiner/processor/facts"
	"post-publication-combiner/processor/rules"
)

// A finding's verdict is the rules' own, or one of these.
const (
	// VerdictUnseen is a document that the store lists, and that the service has never looked at.
	VerdictUnseen = "unseen"
	// VerdictFailed is a document that could not be checked.
	VerdictFailed = "failed"
)

const (
	// auditTries is how often a document's check may fail before the pass goes on without it.
	auditTries = 4
	// unseenKept bounds the unseen documents that are listed. All are counted.
	unseenKept = 10_000
)

// listForAudit queues a check of every document that has a row, and then looks for unseen documents in the document store's list.
func (p *Passes) listForAudit(ctx context.Context, listing *queue.Job) error {
	pass, err := p.Store.AuditPass(ctx)
	if err == nil && listing.Cause == "" {
		err = p.eachKnown(ctx, func(page []model.UUID) error { return p.Store.QueueAudits(ctx, listing, pass, page) })
	}
	if err == nil {
		listing.Cause = "queued" // A retry of this job then skips the rows, and only reads the store's list.
		err = p.findUnseen(ctx, listing.TransactionID)
	}
	if errors.Is(err, store.ErrCancelled) || errors.Is(err, clients.ErrNoSuchRoute) {
		return nil
	}
	return err
}

func (p *Passes) findUnseen(ctx context.Context, transactionID string) error {
	count := 0
	err := p.eachListed(ctx, store.Audit, transactionID, func(page []model.UUID) error {
		unseen, err := p.Store.Unknown(ctx, page)
		if err != nil {
			return err
		}
		var findings []store.Finding
		for _, id := range unseen {
			count++
			if count <= unseenKept {
				const detail = "the document store has it, and the service has never seen it"
				findings = append(findings, store.Finding{UUID: id, Found: time.Now(), Verdict: VerdictUnseen, Detail: detail})
			}
		}
		return p.Store.NoteFindings(ctx, findings...)
	})
	return errors.Join(err, p.Store.SetTally(ctx, store.Audit, store.Unseen, count))
}

// audit checks one document, for a full pass or the background audit, and counts the result.
func (p *Passes) audit(ctx context.Context, job *queue.Job) error {
	var pass store.AuditPass
	if job.Cause != "" {
		if err := json.Unmarshal([]byte(job.Cause), &pass); err != nil {
			return err
		}
	}
	id := model.UUID(job.Key)
	d, err := p.check(ctx, job, pass)
	if errors.Is(err, processor.ErrCancelled) {
		return nil
	}
	if err != nil {
		return err
	}
	finding := findingOf(id, d)
	switch {
	case d.Reason == rules.ReasonFailure && job.Attempts+1 >= auditTries:
		finding.Verdict = VerdictFailed
		return errors.Join(p.Store.NoteFindings(ctx, finding), p.Store.Count(ctx, job.Kind, store.Failed, 1))
	case !p.finish(job, d):
		return nil
	}
	// A document that nobody was shown needs no repair, although its row may only now learn that it is restricted.
	leavesDependants := d.Removes && d.Harm == rules.Removal && d.Hold == nil
	differs := d.Message != nil || leavesDependants
	if !differs && d.Hold == nil {
		output, err := p.repairOutputs(ctx, job, &store.Document{UUID: id, Memory: d.Memory}, pass.DryRun)
		if err != nil {
			return err
		}
		differs, finding.Detail = output != "", "the output "+output+" lacks its last message"
	}
	if differs {
		if err := errors.Join(p.Store.NoteFindings(ctx, finding), p.Store.Count(ctx, job.Kind, store.Repaired, 1)); err != nil {
			return err
		}
	}
	if pass.Revisit { // Counting revisits as checks would make the same held changes look ever rarer to the brake.
		return nil
	}
	return p.Store.Count(ctx, job.Kind, store.Checked, 1)
}

func (p *Passes) check(ctx context.Context, job *queue.Job, pass store.AuditPass) (*rules.Decision, error) {
	if !pass.DryRun {
		finder := store.Finder{Name: job.Kind, Asked: pass.Asked}
		return p.Processor.Look(ctx, job, processor.PassOptions{Trigger: rules.Audit, Finder: finder})
	}
	var policy facts.Policy
	if pass.Policy != "" {
		policy = p.PolicyAt(pass.Policy)
	}
	caller := clients.Caller{TransactionID: job.TransactionID, Background: true, FailsFast: true}
	return p.Processor.Preview(ctx, model.UUID(job.Key), policy, caller)
}

// release makes a change that the brake has let through, unless the change is no longer called for.
func (p *Passes) release(ctx context.Context, job *queue.Job) error {
	id := model.UUID(job.Key)
	finder, harm := store.Permission(job)
	d, err := p.Processor.Look(ctx, job, processor.PassOptions{Trigger: rules.Review, Finder: finder, Permitted: harm})
	switch {
	case err != nil || !p.finish(job, d):
		return err
	case d.Message == nil && !d.Removes:
		return nil
	case finder.Name == store.Reindex:
		return p.Store.NoteHeldSent(ctx, id)
	case finder.Name != store.Audit && finder.Name != store.BackgroundAudit:
		return nil
	}
	return errors.Join(p.Store.NoteFindings(ctx, findingOf(id, d)), p.Store.Count(ctx, finder.Name, store.Repaired, 1))
}

func findingOf(id model.UUID, d *rules.Decision) store.Finding {
	detail := cmp.Or(d.Detail, "its last message differs from what upstream has")
	return store.Finding{UUID: id, Found: time.Now(), Verdict: string(d.Verdict), Detail: detail}
}

// repairOutputs has a document sent again if an output lacks its last message, and returns that output's name.
func (p *Passes) repairOutputs(ctx context.Context, job *queue.Job, row *store.Document, dryRun bool) (output string, err error) {
	output, err = p.OutputBehind(ctx, row)
	if output == "" || dryRun {
		return output, err
	}
	return output, p.Store.Add(ctx, queue.Job{Kind: store.Resend, Key: job.Key, TransactionID: job.TransactionID})
}

// TryPolicy fails where the agent at an address gives no verdicts, so that a dry run does not start in vain.
func (p *Passes) TryPolicy(ctx context.Context, address string) error {
	policy, caller := p.PolicyAt(address), clients.Caller{FailsFast: true}
	if _, err := policy.JudgeEvent(ctx, caller, []byte("{}")); err != nil {
		return err
	}
	_, err := policy.JudgeDocument(ctx, caller, []byte("{}"))
	return err
}
