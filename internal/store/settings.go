package store

import (
	"context"
	"time"

	"post-publication-combiner/internal/sqldb"
)

const (
	identitySetting = "identity"
	pausedSetting   = "intake_paused"
)

func setting(q sqldb.Querier, name string) (value string, err error) {
	_, err = q.Row(`SELECT value FROM settings WHERE name = $1`, name).Scan(&value)
	return value, err
}

func set(q sqldb.Querier, name, value string) error {
	_, err := q.Exec(`INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, value)
	return err
}

// Agree returns the value that the first caller proposed for a name, on any replica.
func (db *Store) Agree(ctx context.Context, name, proposal string) (value string, err error) {
	err = db.Write(ctx, func(q sqldb.Querier) error {
		if _, err := q.Exec(`INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING`, name, proposal); err != nil {
			return err
		}
		value, err = setting(q, name)
		return err
	})
	return value, err
}

// Identity tells this database from every other.
func (db *Store) Identity(ctx context.Context) (string, error) {
	return setting(db.Read(ctx), identitySetting)
}

// PausedSince is zero while intake runs.
func (db *Store) PausedSince(ctx context.Context) (time.Time, error) {
	value, err := setting(db.Read(ctx), pausedSetting)
	if err != nil || value == "" {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339Nano, value)
}

// SetPaused stops or resumes intake on every replica.
func (db *Store) SetPaused(ctx context.Context, paused bool) error {
	if paused {
		_, err := db.Agree(ctx, pausedSetting, time.Now().UTC().Format(time.RFC3339Nano))
		return err
	}
	return db.Write(ctx, func(q sqldb.Querier) error {
		_, err := q.Exec(`DELETE FROM settings WHERE name = $1`, pausedSetting)
		return err
	})
}
