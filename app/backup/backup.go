// Package backup copies the database to a file and back, while the service runs, and between SQLite and PostgreSQL.
//
// The file is a SQLite database with the service's own tables, so the migrations that open an old database also open
// an old backup. One more table has the files of the buckets in DATA_DIR that the service cannot make again from its tables.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/sqldb"
)

// ErrUnusable marks a file that cannot be restored.
var ErrUnusable = errors.New("the file is not a backup that this release can restore")

// Backups works on one database.
type Backups struct {
	DB *sqldb.DB
	// Schemas has every owner of tables, in the order in which they are migrated.
	Schemas []sqldb.Schema
	DataDir string
	// Folders are the buckets that lie within DataDir.
	Folders []Folder
	// Unwanted maps an owner of tables to a function that reports whether a backup's file must not be restored. The function gets the
	// file's key, and the tables as they are before the restore.
	Unwanted map[string]func(q sqldb.Querier, key string) (bool, error)
	Log      logrus.FieldLogger
}

// Restored counts what a restore has written.
type Restored struct {
	Rows  int64 `json:"rows"`
	Files int   `json:"files"`
}

// Write makes a backup, and gives it to send.
func (b *Backups) Write(ctx context.Context, send func(file *os.File, size int64) error) (err error) {
	scratch, err := b.newScratch()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.remove()) }()
	folder := scratch.path
	if err := b.fill(ctx, folder); err != nil {
		return err
	}
	file, err := os.Open(filepath.Join(folder, sqldb.SQLiteFile))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return send(file, info.Size())
}

// fill writes the backup's SQLite file into folder. It copies the tables before the buckets' files, so that the backup
// has every file that a row names.
func (b *Backups) fill(ctx context.Context, folder string) (err error) {
	owners, err := b.DB.Owners(ctx, b.Schemas)
	if err != nil {
		return err
	}
	if len(owners) == 0 {
		return errors.New("the database has no tables; is DATABASE_URL or DATA_DIR that of the service?")
	}
	if !b.DB.Postgres() {
		if err := b.DB.CopyTo(ctx, filepath.Join(folder, sqldb.SQLiteFile)); err != nil {
			return err
		}
	}
	file, err := sqldb.Open("", folder, b.Log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if b.DB.Postgres() {
		if err := b.copyPostgres(ctx, file, owners); err != nil {
			return err
		}
	}
	return b.packFiles(ctx, file)
}

func (b *Backups) copyPostgres(ctx context.Context, file *sqldb.DB, owners []sqldb.Schema) error {
	if err := migrate(ctx, file, owners); err != nil {
		return err
	}
	for _, schema := range owners {
		own, ownErr := b.DB.Version(ctx, schema.Owner)
		known, err := file.Version(ctx, schema.Owner)
		if err != nil || ownErr != nil {
			return errors.Join(ownErr, err)
		}
		if own != known {
			return fmt.Errorf("the %s tables are at version %d, and this release has %d; run this release with them first",
				schema.Owner, own, known)
		}
	}
	tables, err := file.Tables(ctx)
	if err != nil {
		return err
	}
	return b.DB.Bulk(ctx, true, func(source sqldb.BulkTx) error {
		return file.Bulk(ctx, false, func(target sqldb.BulkTx) error {
			_, err := target.Replace(tables, source)
			return err
		})
	})
}

func migrate(ctx context.Context, db *sqldb.DB, owners []sqldb.Schema) error {
	for _, schema := range owners {
		if err := db.Migrate(ctx, schema.Owner, schema.Files); err != nil {
			return err
		}
	}
	return nil
}

// Restore replaces the tables in one transaction, and adds the files that are missing. It also takes a copy of a SQLite database.
func (b *Backups) Restore(ctx context.Context, from io.Reader) (restored Restored, err error) {
	scratch, err := b.newScratch()
	if err != nil {
		return restored, err
	}
	defer func() { err = errors.Join(err, scratch.remove()) }()
	folder := scratch.path
	if err := save(filepath.Join(folder, sqldb.SQLiteFile), from); err != nil {
		return restored, err
	}
	file, err := sqldb.Open("", folder, b.Log)
	if err != nil {
		return restored, fmt.Errorf("%w: it is cut short, compressed, or no SQLite file", ErrUnusable)
	}
	defer file.Close()
	owners, tables, err := b.prepare(ctx, file)
	if err != nil {
		return restored, fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	if err := migrate(ctx, b.DB, owners); err != nil {
		return restored, err
	}
	restored.Files, err = b.unpackFiles(ctx, file, owners)
	if err != nil {
		return restored, err
	}
	err = file.Bulk(ctx, true, func(source sqldb.BulkTx) error {
		return b.DB.Bulk(ctx, false, func(target sqldb.BulkTx) (err error) {
			restored.Rows, err = replace(target, owners, tables, source)
			return err
		})
	})
	return restored, err
}

// replace replaces the tables inside each owner's AroundRestore hook, which carries over what must not go back in time.
func replace(target sqldb.BulkTx, owners []sqldb.Schema, tables []sqldb.Table, source sqldb.BulkTx) (rows int64, err error) {
	if len(owners) == 0 {
		return target.Replace(tables, source)
	}
	last, others := owners[len(owners)-1], owners[:len(owners)-1]
	if last.AroundRestore == nil {
		return replace(target, others, tables, source)
	}
	err = last.AroundRestore(target.Querier, func() (err error) {
		rows, err = replace(target, others, tables, source)
		return err
	})
	return rows, err
}

func save(path string, from io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Close())
}

// prepare brings a backup's tables up to this release's.
func (b *Backups) prepare(ctx context.Context, file *sqldb.DB) (owners []sqldb.Schema, tables []sqldb.Table, err error) {
	if err := file.CheckIntegrity(ctx); err != nil {
		return nil, nil, err
	}
	owners, err = file.Owners(ctx, b.Schemas)
	if err != nil {
		return nil, nil, err
	}
	if len(owners) == 0 {
		return nil, nil, errors.New("it has none of the service's tables")
	}
	if err := migrate(ctx, file, owners); err != nil {
		return nil, nil, err
	}
	if err := file.Commit(ctx, sqldb.Statement{Query: createFiles}); err != nil {
		return nil, nil, err
	}
	tables, err = file.Tables(ctx)
	return owners, slices.DeleteFunc(tables, func(table sqldb.Table) bool { return table.Name == filesTable }), err
}
