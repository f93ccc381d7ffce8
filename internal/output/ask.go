package output

import (
	"context"
	"time"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/model"
)

// SnapshotKeeper is nil where no chosen output is one.
func (s *Set) SnapshotKeeper() SnapshotKeeper {
	for _, output := range s.chosen {
		if keeper, ok := output.(SnapshotKeeper); ok {
			return keeper
		}
	}
	return nil
}

// Owners finds the document behind the first of some addresses that an output knows. It finds one at most.
func (s *Set) Owners(ctx context.Context, addresses []string) ([]model.UUID, error) {
	for _, output := range s.chosen {
		owner, ok := output.(Owner)
		for i := 0; ok && i < len(addresses); i++ {
			id, err := owner.OwnerOf(ctx, addresses[i])
			if err != nil {
				return nil, err
			}
			if id != "" {
				return []model.UUID{id}, nil
			}
		}
	}
	return nil, nil
}

// onItsWay is how long after its version a message may reach its topic.
const onItsWay = 2 * time.Second

// Behind names an output that lacks a document's last message, although it has read past the time of that.
func (s *Set) Behind(ctx context.Context, row *store.Document) (string, error) {
	due := time.UnixMicro(row.Delivery.Version).Add(onItsWay)
	if row.Delivery.Version == 0 || time.Now().Before(due) {
		return "", nil
	}
	for _, a := range s.appliers {
		lacks := func() (bool, error) {
			applied, _, err := lastApplied(s.env.DB.Read(ctx), a.name, row.UUID)
			return applied < row.Delivery.Version && (row.State.Out() || applied != 0), err
		}
		behind, err := lacks()
		if behind && err == nil {
			behind, err = s.hasReadPast(ctx, a.name, due)
		}
		if behind && err == nil { // It may have applied the message meanwhile.
			behind, err = lacks()
		}
		if err != nil {
			return "", err
		}
		if behind {
			return a.name, nil
		}
	}
	return "", nil
}

func (s *Set) hasReadPast(ctx context.Context, output string, written time.Time) (bool, error) {
	for _, topic := range s.topics() {
		later, err := s.env.Cluster.SpansSince(ctx, topic, written)
		if err != nil {
			return false, err
		}
		unread, err := s.env.Cluster.Uncommitted(ctx, s.env.Kafka.Own(output), topic)
		if err != nil {
			return false, err
		}
		for partition := range min(len(later), len(unread)) {
			if unread[partition].First < later[partition].First {
				return false, nil
			}
		}
	}
	return true, nil
}

// Schemas lists the tables' owners among all the outputs, chosen or not.
func (s *Set) Schemas() []sqldb.Schema {
	schemas := []sqldb.Schema{{Owner: "outputs", Files: migrations}}
	for _, output := range s.known {
		if d := output.Describe(); d.Migrations != nil {
			schemas = append(schemas, sqldb.Schema{Owner: d.Name, Files: d.Migrations})
		}
	}
	return schemas
}

// Folders names the buckets that are in DATA_DIR.
func (s *Set) Folders() (folders []string) {
	for _, setting := range []*bucket.Setting{&s.public, &s.private} {
		if setting.URL == "" {
			folders = append(folders, setting.Folder)
		}
	}
	return folders
}
