package output

import (
	"context"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/sqldb"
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
