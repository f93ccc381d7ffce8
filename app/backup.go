package app

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/app/backup"
	"post-publication-combiner/clients/content"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/outputs/output"
)

func newBackups(db *sqldb.DB, c *config.Config, outputs *output.Set, log logrus.FieldLogger) *backup.Backups {
	var folders []backup.Folder
	for name, only := range outputs.Folders() {
		folders = append(folders, backup.Folder{Name: name, Only: only})
	}
	return &backup.Backups{
		DB: db, Schemas: append([]sqldb.Schema{store.Schema(), content.Schema()}, outputs.Schemas()...),
		DataDir: c.DataDir, Folders: folders, Unwanted: outputs.Unwanted(), Log: log,
	}
}

// WithBackups calls use with the backups of the database that the settings name, without starting the service. Unless create is set, a
// SQLite database must exist already.
func (s *Service) WithBackups(settings config.Source, create bool, use func(*backup.Backups) error) error {
	if err := config.Read(settings, s.Settings()); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(s.config.DataDir, sqldb.SQLiteFile)); err != nil && s.config.DatabaseURL == "" && !create {
		return fmt.Errorf("DATA_DIR has no database: %w", err)
	}
	log := newLogger(io.Discard)
	db, err := sqldb.Open(s.config.DatabaseURL, s.config.DataDir, log)
	if err != nil {
		return err
	}
	return errors.Join(use(newBackups(db, &s.config, s.outputs, log)), db.Close())
}
