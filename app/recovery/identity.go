package recovery

import (
	"context"
	"errors"
	"time"

	"post-publication-combiner/internal/wait"
)

// ErrForeignDatabase stops a replica whose database is not the one that the rest of its consumer group uses.
var ErrForeignDatabase = errors.New("this database is not the one that the consumer group has been using. " +
	"Replicas must share one through DATABASE_URL; if the old one is lost, start once with --adoptDatabase (ADOPT_DATABASE=true)")

// ErrEmptyStore stops the adoption of a database that lacks the built-in store's documents, since only the old database has them.
var ErrEmptyStore = errors.New("this database has none of the built-in store's documents, so adopting it would lose them. " +
	"Move them with the commands backup and restore. If the old database and its backups are lost, also set ADOPT_EMPTY_STORE=true, " +
	"which regains only the writes that Kafka still has")

const (
	// claimSettling is the pause before a claim is read back. If two replicas claim the group at once, both then see the same winner.
	claimSettling = 250 * time.Millisecond
	identityCheck = 5 * time.Second
	// identityRenewal is far below the week after which Kafka forgets the offsets of a group with no members.
	identityRenewal = time.Hour
)

// identities returns the identity of this replica's database, and the identity that Kafka has for the group's database. Kafka keeps it as
// the offset metadata of a consumer group that is used for nothing else.
func (r *Recovery) identities(ctx context.Context) (own, claimed string, err error) {
	own, err = r.Store.Identity(ctx)
	if err == nil {
		claimed, err = r.Cluster.Note(ctx, r.Kafka.Own("identity"), r.Kafka.WorkTopic())
	}
	return own, claimed, err
}

func (r *Recovery) noteIdentity(ctx context.Context, own string) error {
	return r.Cluster.SetNote(ctx, r.Kafka.Own("identity"), r.Kafka.WorkTopic(), own)
}

// claimDatabase records in Kafka that the group uses this database. If the group has used another, that takes Adopt.
func (r *Recovery) claimDatabase(ctx context.Context) error {
	own, claimed, err := r.identities(ctx)
	switch {
	case err != nil:
		return err
	case claimed == own:
		return r.noteIdentity(ctx, own)
	case claimed != "" && !r.Adopt:
		return ErrForeignDatabase
	case claimed != "":
		if err := r.adoptContent(ctx); err != nil {
			return err
		}
		// The reindex is queued first, so that a crash cannot leave an adopted database without it.
		if err := errors.Join(r.skipHistory(ctx), r.Store.NoteAdopted(ctx), r.Rebuild(ctx)); err != nil {
			return err
		}
		r.Log.Warn("Adopting this database, and reindexing everything")
	}
	if err := r.noteIdentity(ctx, own); err != nil {
		return err
	}
	wait.Sleep(ctx, claimSettling)
	own, claimed, err = r.identities(ctx)
	if err == nil && claimed != own {
		return ErrForeignDatabase
	}
	return err
}

func (r *Recovery) adoptContent(ctx context.Context) error {
	if r.Content == nil {
		return nil
	}
	empty, err := r.Content.IsEmpty(ctx)
	if err != nil {
		return err
	}
	if empty && !r.AdoptEmptyStore {
		return ErrEmptyStore
	}
	return r.Store.QueueCatchUp(ctx)
}

// WatchDatabase stops this replica once another has adopted a different database.
func (r *Recovery) WatchDatabase(ctx context.Context) error {
	for renewed := time.Now(); wait.Sleep(ctx, identityCheck); {
		own, claimed, err := r.identities(ctx)
		switch {
		case err != nil: // The health checks report it.
		case claimed != "" && claimed != own:
			return ErrForeignDatabase
		case claimed == "" || time.Since(renewed) > identityRenewal:
			if r.noteIdentity(ctx, own) == nil {
				renewed = time.Now()
			}
		}
	}
	return nil
}
