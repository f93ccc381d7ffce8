package bucket

import (
	"embed"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
)

//go:embed migrations
var migrations embed.FS

// Schema has the table that walks need.
func Schema() sqldb.Schema { return sqldb.Schema{Owner: "buckets", Files: migrations} }

func readBasis(q sqldb.Querier, kind queue.Kind) (b basis, err error) {
	_, err = q.Row(`SELECT era, look FROM bucket_walks WHERE kind = $1`, string(kind)).Scan(&b.era, &b.fingerprint)
	return b, err
}

// saveBasis reports false where another replica has replaced the stored basis first.
func saveBasis(tx sqldb.Querier, kind queue.Kind, stored, next basis) (bool, error) {
	changed, err := tx.Exec(`INSERT INTO bucket_walks AS w (kind, era, look) VALUES ($1, $2, $3)
		ON CONFLICT (kind) DO UPDATE SET era = $2, look = $3 WHERE w.era = $4 AND w.look = $5`,
		string(kind), next.era, next.fingerprint, stored.era, stored.fingerprint)
	return changed > 0, err
}
