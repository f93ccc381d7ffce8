package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"post-publication-combiner/internal/sqldb"
)

// The buckets' folders.
const (
	publicFolder  = "public"
	privateFolder = "private"
)

func (b *Backups) packFiles(ctx context.Context, file *sqldb.DB) error {
	return file.Bulk(ctx, false, func(tx sqldb.BulkTx) error {
		if _, err := tx.Exec(createFiles); err != nil {
			return err
		}
		data := os.DirFS(b.DataDir)
		for _, folder := range b.Folders {
			err := fs.WalkDir(data, folder, func(name string, entry fs.DirEntry, err error) error {
				if err != nil || !entry.Type().IsRegular() {
					return unlessGone(err)
				}
				body, err := fs.ReadFile(data, name)
				if err == nil {
					_, err = tx.Exec(addFile, name, body)
				}
				return unlessGone(err)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// unlessGone passes over a folder that was never used, and a file that the service has deleted meanwhile.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// unpackFiles leaves a file that is there, which is the same or newer, and any of a bucket that is elsewhere now.
func (b *Backups) unpackFiles(ctx context.Context, file *sqldb.DB, folder string) (written int, err error) {
	if !slices.Contains(b.Folders, folder) {
		return 0, nil
	}
	var root *os.Root
	for after := folder + "/"; ; {
		var body []byte
		found, err := file.Read(ctx).Row(fileAfter, after, folder+"0").Scan(&after, &body) // "0" is the byte after "/".
		if !found || err != nil {
			return written, err
		}
		if !strings.HasPrefix(path.Clean(after), folder+"/") {
			continue
		}
		if root == nil {
			root, err = openRoot(b.DataDir)
			if err != nil {
				return 0, err
			}
			defer root.Close()
		}
		if _, err := root.Stat(after); err == nil {
			continue
		}
		if err := writeWhole(root, after, body); err != nil {
			return 0, err
		}
		written++
	}
}

func openRoot(folder string) (*os.Root, error) {
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return nil, err
	}
	return os.OpenRoot(folder)
}

func writeWhole(root *os.Root, name string, body []byte) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := root.WriteFile(name+".restoring", body, 0o644); err != nil {
		return err
	}
	return root.Rename(name+".restoring", name)
}
