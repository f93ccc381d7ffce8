package store

import (
	"post-publication-combiner/internal/sqldb"
)

// AroundRestore runs a replacement of all tables. It carries over what has been removed since the backup was made,
// so that not even a moment shows it again, and the identities of a database that is in use.
func AroundRestore(tx sqldb.Querier, replace func() error) error {
	for _, statement := range beforeRestore {
		if _, err := tx.Exec(statement); err != nil {
			return err
		}
	}
	if err := replace(); err != nil {
		return err
	}
	for _, statement := range afterRestore {
		if _, err := tx.Exec(statement); err != nil {
			return err
		}
	}
	return nil
}
