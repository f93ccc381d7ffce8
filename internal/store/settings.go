package store

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/sqldb"
)

const (
	identitySetting = "identity"
	pausedSetting   = "intake_paused"
	eraSetting      = "era"
	adoptedSetting  = "adopted"
)

// setting returns a stored setting, or "" if there is none.
func setting(q sqldb.Querier, name string) (value string, err error) {
	_, err = q.Row(getSetting, name).Scan(&value)
	return value, err
}

func set(q sqldb.Querier, name, value string) error {
	_, err := q.Exec(setSetting, name, value)
	return err
}

// decoded reads a setting that holds JSON. It is the zero value where there is none.
func decoded[T any](q sqldb.Querier, name string) (value T, err error) {
	text, err := setting(q, name)
	if err != nil || text == "" {
		return value, err
	}
	err = json.Unmarshal([]byte(text), &value)
	return value, err
}

func encode[T any](value T) string {
	text, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true)) // The store's own types cannot fail.
	return string(text)
}

// Agree returns the value that the first caller proposed for a name, on any replica.
func (s *Store) Agree(ctx context.Context, name, proposal string) (value string, err error) {
	err = s.db.Write(ctx, func(q sqldb.Querier) error {
		if _, err := q.Exec(proposeSetting, name, proposal); err != nil {
			return err
		}
		value, err = setting(q, name)
		return err
	})
	return value, err
}

// Identity returns the random id that tells this database from every other.
func (s *Store) Identity(ctx context.Context) (string, error) {
	return setting(s.db.Read(ctx), identitySetting)
}

// Era returns an id that changes whenever the database goes back in time, or is replaced by another.
func (s *Store) Era(ctx context.Context) (string, error) {
	era, err := s.LaterEra(ctx)
	if err != nil || era != "" {
		return era, err
	}
	return s.Identity(ctx)
}

// LaterEra is Era, but returns "" where the database has never been restored or gone back in time.
func (s *Store) LaterEra(ctx context.Context) (string, error) {
	return setting(s.db.Read(ctx), eraSetting)
}

// NoteAdopted records that the database has taken the place of one that was lost.
func (s *Store) NoteAdopted(ctx context.Context) error {
	return s.exec(ctx, adoptedSetting, setSetting, adoptedSetting, "true")
}

// IsRebuilding reports whether a reindex is filling a database that has been adopted.
func (s *Store) IsRebuilding(ctx context.Context) (bool, error) {
	return s.db.Read(ctx).Exists(isRebuilding, adoptedSetting)
}

// PausedSince returns when intake was paused, or the zero time while intake runs.
func (s *Store) PausedSince(ctx context.Context) (time.Time, error) {
	value, err := setting(s.db.Read(ctx), pausedSetting)
	if err != nil || value == "" {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339Nano, value)
}

// SetPaused stops or resumes intake on every replica.
func (s *Store) SetPaused(ctx context.Context, paused bool) error {
	if paused {
		_, err := s.Agree(ctx, pausedSetting, time.Now().UTC().Format(time.RFC3339Nano))
		return err
	}
	return s.db.Write(ctx, func(q sqldb.Querier) error {
		_, err := q.Exec(deleteSetting, pausedSetting)
		return err
	})
}
