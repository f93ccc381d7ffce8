package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"post-publication-combiner/internal/wait"
)

// scratchPrefix begins the name of each scratch folder. No operator is likely to give another folder such a name.
const scratchPrefix = ".combiner-scratch-"

// scratch is a temporary folder for a backup that is being written or restored. Its process holds a lock on it, so an unlocked scratch
// folder has been left by a crash.
type scratch struct {
	path string
	lock *os.File
}

// scratchRoot returns where scratch folders are made. With SQLite that is beside the database, where there is most likely room.
func (b *Backups) scratchRoot() string {
	if b.DB.Postgres() {
		return os.TempDir()
	}
	return b.DataDir
}

// newScratch makes and locks a scratch folder, after it has removed the abandoned folders.
func (b *Backups) newScratch() (*scratch, error) {
	if err := b.removeAbandoned(); err != nil {
		return nil, err
	}
	return makeScratch(b.scratchRoot())
}

// makeScratch makes a locked folder in root. Until it is locked, any process may take it for abandoned, and then another one is made.
func makeScratch(root string) (*scratch, error) {
	for {
		path, err := os.MkdirTemp(root, scratchPrefix)
		if err != nil {
			return nil, err
		}
		s, err := lockScratch(path)
		isTaken := errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, fs.ErrNotExist)
		if !isTaken {
			return s, err
		}
	}
}

// newScratchFor returns a scratch folder from which files can be renamed into a bucket. The scratch folder lies beside the bucket's folder,
// or inside it if the bucket is a file system of its own.
func (b *Backups) newScratchFor(folder Folder) (*scratch, error) {
	root := filepath.Join(b.DataDir, folder.Name)
	if err := os.MkdirAll(root, folderMode); err != nil {
		return nil, err
	}
	s, err := makeScratch(root)
	if err != nil {
		return nil, err
	}
	if beside := filepath.Join(b.DataDir, filepath.Base(s.path)); os.Rename(s.path, beside) == nil {
		s.path = beside
	}
	return s, nil
}

// lockScratch locks a scratch folder. It fails at once if the folder is locked already.
func lockScratch(path string) (*scratch, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	if _, err := os.Stat(path); err != nil { // The lock's last holder has removed the folder.
		return nil, errors.Join(err, folder.Close())
	}
	return &scratch{path, folder}, nil
}

func (s *scratch) remove() error { return errors.Join(os.RemoveAll(s.path), s.lock.Close()) }

// Run removes abandoned copies until ctx ends. A command that is killed may leave one beside a running replica.
func (b *Backups) Run(ctx context.Context) {
	wait.Repeat(ctx, b.Log, 10*time.Second, "remove the copy that a backup or a restore has left", func(context.Context) (bool, error) {
		return false, b.removeAbandoned()
	})
}

// removeAbandoned deletes the copies of the database that a backup or a restore has left, by being cut short.
// They hold text that may have been deleted since.
func (b *Backups) removeAbandoned() error {
	err := errors.Join(removeAbandonedIn(b.scratchRoot()), removeAbandonedIn(b.DataDir))
	for _, folder := range b.Folders {
		err = errors.Join(err, removeAbandonedIn(filepath.Join(b.DataDir, folder.Name)))
	}
	return err
}

func removeAbandonedIn(root string) error {
	entries, err := os.ReadDir(root)
	if err != nil {
		return ignoreNotExist(err)
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		abandoned, err := lockScratch(filepath.Join(root, entry.Name()))
		if err != nil { // It is in use, is another user's, or has gone meanwhile.
			continue
		}
		if err := abandoned.remove(); err != nil {
			return err
		}
	}
	return nil
}
