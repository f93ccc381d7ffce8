package store

import (
	"context"
	"errors"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

const (
	auditSetting    = "audit"
	revisionSetting = "policy_revision"
)

// AuditPass is how a full pass of the audit runs.
type AuditPass struct {
	Started time.Time `json:"started,omitzero"`
	// Rate is in documents a second, for all replicas together.
	Rate int `json:"rate"`
	// DryRun changes nothing, and Policy is then the address of another agent to ask, or "".
	DryRun bool   `json:"dryRun"`
	Policy string `json:"policy,omitempty"`
	// Asked is set if an operator started the pass, and false if a change of the policy did.
	Asked     bool `json:"asked,omitzero"`
	Cancelled bool `json:"cancelled,omitzero"`
	// Revisit marks the job of another look at a held document, which belongs to no pass.
	Revisit bool `json:"revisit,omitzero"`
}

// StartAudit replaces any pass that is running.
func (s *Store) StartAudit(ctx context.Context, pass AuditPass, transactionID string) error {
	return s.db.WriteMany(ctx, func(q sqldb.Querier) error {
		if _, err := dropAudit(q); err != nil {
			return err
		}
		if _, err := q.Exec(deleteFindings); err != nil {
			return err
		}
		q.Defer(queue.Add(queue.Job{Kind: ListForAudit, Key: Singleton, TransactionID: transactionID})...)
		return errors.Join(resetTallies(q, Audit), set(q, auditSetting, encode(pass)))
	})
}

// CancelAudit drops what a full pass has not checked yet. The harmful changes that it has found no longer go by themselves.
func (s *Store) CancelAudit(ctx context.Context) error {
	return s.db.WriteMany(ctx, func(q sqldb.Querier) error {
		dropped, err := dropAudit(q)
		if err != nil {
			return err
		}
		pass, err := decoded[AuditPass](q, auditSetting)
		if err != nil {
			return err
		}
		if !pass.DryRun {
			if err := cancelHolds(q, Audit); err != nil {
				return err
			}
		}
		pass.Cancelled = pass.Cancelled || dropped > 0
		return set(q, auditSetting, encode(pass))
	})
}

func dropAudit(q sqldb.Querier) (dropped int64, err error) {
	listings, err := queue.Drop(q, ListForAudit)
	if err != nil {
		return 0, err
	}
	checks, err := queue.Drop(q, Audit)
	return listings + checks, err
}

// Auditing reports whether a full pass is running.
func (s *Store) Auditing(ctx context.Context) (bool, error) {
	listing, err := s.Any(ctx, ListForAudit)
	if listing || err != nil {
		return listing, err
	}
	return s.Any(ctx, Audit)
}

// AuditPass returns the current or last full pass.
func (s *Store) AuditPass(ctx context.Context) (AuditPass, error) {
	return decoded[AuditPass](s.db.Read(ctx), auditSetting)
}

// QueueAudits queues a check of each document in a page. Each job's Cause carries the pass, which says how to check.
func (s *Store) QueueAudits(ctx context.Context, listing *queue.Job, pass AuditPass, page []model.UUID) error {
	statements := make([]sqldb.Statement, len(page))
	for i, id := range page {
		job := queue.Job{Kind: Audit, Key: string(id), TransactionID: listing.TransactionID, Cause: encode(pass)}
		statements[i] = ifListingForAudit.Add(listing.Holder(), job)[0]
	}
	return s.whileListing(ctx, listing, statements)
}

// LeastChecked lists the documents that were last checked before a time and have no audit waiting, the longest ago first.
func (s *Store) LeastChecked(ctx context.Context, before time.Time, limit int) ([]model.UUID, error) {
	return sqldb.All(s.db.Read(ctx), sqldb.Column[model.UUID], leastChecked, sqldb.Millis(before), limit)
}

// OldestCheck is when the document that has waited longest was last checked. It is zero where there is no document.
// A row of the first release counts as checked when its last message was sent.
func (s *Store) OldestCheck(ctx context.Context) (oldest time.Time, err error) {
	_, err = s.db.Read(ctx).Row(oldestCheck).Scan(sqldb.Time(&oldest))
	return oldest, err
}

// Unknown returns the documents among ids that have no row.
func (s *Store) Unknown(ctx context.Context, ids []model.UUID) ([]model.UUID, error) {
	table, arg := sqldb.Values(s.db, 1, ids)
	return sqldb.All(s.db.Read(ctx), sqldb.Column[model.UUID], unknownOf(table), arg)
}

// Finding is a document that the audit has repaired, would repair, holds or has never seen.
type Finding struct {
	UUID    model.UUID `json:"uuid"`
	Found   time.Time  `json:"found"`
	Verdict string     `json:"verdict"`
	Detail  string     `json:"detail"`
}

// NoteFindings stores findings. Each document keeps its latest finding until the next full pass starts.
func (s *Store) NoteFindings(ctx context.Context, findings ...Finding) error {
	statements := make([]sqldb.Statement, len(findings))
	for i, f := range findings {
		statements[i] = sqldb.Statement{Key: string(f.UUID), Query: addFinding,
			Args: []any{string(f.UUID), sqldb.Millis(f.Found), f.Verdict, shorten(f.Detail)}}
	}
	return s.db.Commit(ctx, statements...)
}

func findingColumns(f *Finding) []any {
	return []any{&f.UUID, sqldb.Time(&f.Found), &f.Verdict, &f.Detail}
}

// Findings returns a page of findings, in the order of their UUIDs.
func (s *Store) Findings(ctx context.Context, after model.UUID, limit int) ([]Finding, error) {
	return sqldb.All(s.db.Read(ctx), findingColumns, listFindings, after, limit)
}

// NotePolicyRevision stores the policy's revision. If another revision is stored, it first calls ifChanged, which must succeed.
func (s *Store) NotePolicyRevision(ctx context.Context, revision string, ifChanged func() error) error {
	known, err := s.Agree(ctx, revisionSetting, revision)
	if err != nil || known == revision {
		return err
	}
	if err := ifChanged(); err != nil {
		return err
	}
	return s.exec(ctx, Singleton, setSetting, revisionSetting, revision)
}
