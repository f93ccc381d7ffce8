package output

import (
	"context"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
)

// SnapshotKeeper returns the chosen output that keeps snapshots, or nil.
func (s *Set) SnapshotKeeper() SnapshotKeeper {
	for _, output := range s.chosen {
		if keeper, ok := output.(SnapshotKeeper); ok {
			return keeper
		}
	}
	return nil
}

// Owners returns the document behind the first of some addresses that an output knows. The list has one document at most.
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

// Schemas lists the database schemas of this package, of the buckets and of every output, chosen or not.
func (s *Set) Schemas() []sqldb.Schema {
	schemas := []sqldb.Schema{{Owner: "outputs", Files: migrations}, bucket.Schema()}
	for _, output := range s.known {
		if d := output.Describe(); d.Migrations != nil {
			schemas = append(schemas, sqldb.Schema{Owner: d.Name, Files: d.Migrations, AroundRestore: d.AroundRestore})
		}
	}
	return schemas
}

// Folders maps the folder of each bucket in DATA_DIR to the one key that a backup is to hold, or to "" for all keys. A backup leaves
// out the public bucket's other files, since they may show what is removed later. The outputs write them again after a restore.
func (s *Set) Folders() map[string]string {
	folders := map[string]string{}
	if s.public.URL == "" {
		folders[s.public.Folder] = s.public.Marker
	}
	if s.private.URL == "" {
		folders[s.private.Folder] = ""
	}
	return folders
}

// Unwanted returns the Description.Unwanted of each output, chosen or not, by the output's name.
func (s *Set) Unwanted() map[string]func(sqldb.Querier, string) (bool, error) {
	tests := map[string]func(sqldb.Querier, string) (bool, error){}
	for _, output := range s.known {
		tests[output.Describe().Name] = output.Describe().Unwanted
	}
	return tests
}
