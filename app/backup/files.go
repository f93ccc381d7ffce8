package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/sqldb"
)

const (
	// unpackPage is how many files a restore syncs together.
	unpackPage = 256
	// A bucket's files are for other programs too.
	folderMode, fileMode = 0o755, 0o644
)

// Folder is a bucket within DATA_DIR.
type Folder struct {
	Name string
	// Only is the one key that is backed up and restored, or "" for all.
	Only string
}

// holds reports whether a file, named from DATA_DIR, belongs in a backup. A write's temporary file does not.
func (f Folder) holds(name string) bool {
	key, inFolder := strings.CutPrefix(name, f.Name+"/")
	isTemporary := strings.HasSuffix(key, ".tmp") || strings.HasSuffix(key, oldTemporarySuffix)
	isIncluded := !isTemporary && (f.Only == "" || key == f.Only)
	return inFolder && fs.ValidPath(name) && isIncluded
}

// oldTemporarySuffix ends the name of a file that an interrupted restore of release 8666825 has left in a bucket.
const oldTemporarySuffix = ".restoring"

func (b *Backups) packFiles(ctx context.Context, file *sqldb.DB) error {
	return file.Bulk(ctx, false, func(tx sqldb.BulkTx) error {
		if _, err := tx.Exec(createFiles); err != nil {
			return err
		}
		data := os.DirFS(b.DataDir)
		for _, folder := range b.Folders {
			err := fs.WalkDir(data, path.Join(folder.Name, folder.Only), func(name string, entry fs.DirEntry, err error) error {
				if err != nil || !entry.Type().IsRegular() || !folder.holds(name) {
					return ignoreNotExist(err)
				}
				body, err := fs.ReadFile(data, name)
				if err == nil {
					_, err = tx.Exec(addFile, name, body)
				}
				return ignoreNotExist(err)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// ignoreNotExist drops the error for a folder that was never used, or a file that the service has deleted meanwhile.
func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// unpacker puts a backup's files into one bucket. Each is whole and durable before it leaves the scratch folder,
// so a restore that is cut short leaves nothing else in the bucket.
type unpacker struct {
	*Backups
	file   *sqldb.DB
	owners []sqldb.Schema
	folder Folder
	// scratch is nil until the first file.
	scratch *scratch
}

// unpackFiles restores the backup's files, and counts them. It skips the files of a bucket that is no longer in DataDir.
func (b *Backups) unpackFiles(ctx context.Context, file *sqldb.DB, owners []sqldb.Schema) (written int, err error) {
	for _, folder := range b.Folders {
		u := &unpacker{Backups: b, file: file, owners: owners, folder: folder}
		count, err := u.unpack(ctx)
		if u.scratch != nil {
			err = errors.Join(err, u.scratch.remove())
		}
		if err != nil {
			return 0, err
		}
		written += count
	}
	return written, nil
}

func (u *unpacker) unpack(ctx context.Context) (written int, err error) {
	for after := u.folder.Name + "/"; ; {
		end := u.folder.Name + "0" // "0" is the byte after "/".
		page, err := sqldb.All(u.file.Read(ctx), sqldb.Column[string], namesAfter, after, end, unpackPage)
		if len(page) == 0 {
			return written, err
		}
		after = page[len(page)-1]
		var wanted []string
		for _, name := range page {
			isWanted, err := u.wants(ctx, name)
			if err != nil {
				return 0, err
			}
			if isWanted {
				wanted = append(wanted, name)
			}
		}
		if err := u.write(ctx, wanted); err != nil {
			return 0, err
		}
		written += len(wanted)
	}
}

// wants reports whether a backup's file is to be restored. A file that exists is the same or newer, and is left alone. A file
// that Unwanted refuses is skipped.
func (u *unpacker) wants(ctx context.Context, name string) (bool, error) {
	if !u.folder.holds(name) {
		return false, nil
	}
	target := filepath.Join(u.DataDir, name)
	if err := os.Remove(target + oldTemporarySuffix); ignoreNotExist(err) != nil {
		return false, err
	}
	if _, err := os.Lstat(target); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	for _, owner := range u.owners {
		if isUnwanted := u.Unwanted[owner.Owner]; isUnwanted != nil {
			if unwanted, err := isUnwanted(u.DB.Read(ctx), strings.TrimPrefix(name, u.folder.Name+"/")); unwanted || err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

func (u *unpacker) write(ctx context.Context, names []string) error {
	staged, err := u.stage(ctx, names)
	if err != nil {
		return err
	}
	var folders []string
	for i, name := range names {
		target := filepath.Join(u.DataDir, name)
		if err := os.MkdirAll(filepath.Dir(target), folderMode); err != nil {
			return err
		}
		if err := os.Rename(staged[i], target); err != nil {
			return err
		}
		for name != "." {
			name = path.Dir(name)
			folders = append(folders, filepath.Join(u.DataDir, name))
		}
	}
	slices.Sort(folders)
	return bucket.SyncPaths(slices.Compact(folders))
}

// stage writes some files to the scratch folder, and returns their paths there.
func (u *unpacker) stage(ctx context.Context, names []string) (staged []string, err error) {
	if u.scratch == nil && len(names) > 0 {
		u.scratch, err = u.newScratchFor(u.folder)
		if err != nil {
			return nil, err
		}
	}
	for i, name := range names {
		var body []byte
		if _, err := u.file.Read(ctx).Row(fileNamed, name).Scan(&body); err != nil {
			return nil, err
		}
		staged = append(staged, filepath.Join(u.scratch.path, strconv.Itoa(i)))
		if err := os.WriteFile(staged[i], body, fileMode); err != nil {
			return nil, err
		}
	}
	return staged, bucket.SyncPaths(staged)
}
