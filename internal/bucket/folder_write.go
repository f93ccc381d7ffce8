package bucket

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"post-publication-combiner/internal/wait"
)

// A folder's files change in four steps, each for a whole batch: write temporary files, sync those, rename them, and sync
// their folders. So no reader, and no power cut, ever finds half a file.

// openFile is os.OpenFile without the five system calls with which os.OpenFile tries to make the file pollable.
func openFile(path string, flags int) (*os.File, error) {
	for {
		descriptor, err := syscall.Open(path, flags|syscall.O_CLOEXEC, 0o666)
		if err == nil {
			return os.NewFile(uintptr(descriptor), path), nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

// temporaryOf returns where an unconditional write of a path is staged. The name is fixed, so that the next write or removal of the path
// deletes whatever a replica has left there. That cleans up after a crash, and makes a frozen replica's rename fail.
func temporaryOf(path string) string {
	dir, name := filepath.Split(path)
	return dir + "." + name + ".tmp"
}

func (f *folder) stage(ctx context.Context, w *write, _ permit) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	w.staged = make([]string, len(w.files))
	for i, file := range w.files {
		if file.isRemoval() {
			continue
		}
		var err error
		w.staged[i], err = f.writeTemporary(file, w.conditional)
		if err != nil {
			w.discard()
			return err
		}
	}
	return nil
}

// writeTemporary returns the temporary file's path, also after an error, if it has made one.
func (f *folder) writeTemporary(file File, conditional bool) (path string, err error) {
	temporary, err := f.createTemporary(f.pathOf(file.Key), conditional)
	if err != nil {
		return "", err
	}
	if file.Stream != nil {
		_, err = io.Copy(temporary, file.Stream)
	} else {
		_, err = temporary.Write(file.Body)
	}
	err = errors.Join(err, temporary.Close())
	if err == nil && conditional { // The file system's own clock is coarse, and could give two writes the same ETag.
		err = os.Chtimes(temporary.Name(), time.Time{}, time.Now())
	}
	return temporary.Name(), err
}

// createTemporary creates the temporary file for a path. The file gets a random name if other writers of the path are expected,
// or if the fixed name was taken.
func (f *folder) createTemporary(path string, hasRivals bool) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	name := temporaryOf(path)
	if hasRivals {
		name = temporaryOf(path + "." + rand.Text()[:12])
	}
	file, err := openFile(name, flags)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := f.makeFolder(filepath.Dir(path)); err != nil {
			return nil, err
		}
		return openFile(name, flags)
	case errors.Is(err, fs.ErrExist) && !hasRivals:
		if err := removeFile(name); ignoreNotExist(err) != nil {
			return nil, err
		}
		return f.createTemporary(path, true)
	}
	return file, err
}

// makeFolder is os.MkdirAll with a single system call if the parent exists.
func (f *folder) makeFolder(path string) error {
	if os.Mkdir(path, f.mode) == nil {
		return nil
	}
	return os.MkdirAll(path, f.mode)
}

// removeFile removes a file. For a directory it returns fs.ErrNotExist.
func removeFile(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return fs.ErrNotExist
	}
	return os.Remove(path)
}

// discard removes the temporary files that have not been renamed.
func (w *write) discard() {
	for _, path := range w.staged {
		if path != "" {
			_ = os.Remove(path) // The next write of the key removes what is left.
		}
	}
}

func (f *folder) commit(ctx context.Context, writes []*write, allowed permit) {
	var staged, changed []string
	for _, w := range writes {
		staged = append(staged, w.staged...)
	}
	err := SyncPaths(slices.DeleteFunc(staged, func(path string) bool { return path == "" }))
	if err == nil {
		err = cmp.Or(ctx.Err(), allowed(ctx))
	}
	for _, w := range writes {
		w.err = err
		if err == nil {
			changed, w.err = f.reveal(ctx, w, changed)
		}
		w.discard()
	}
	slices.Sort(changed)
	err = SyncPaths(slices.Compact(changed))
	for _, w := range writes {
		w.err = cmp.Or(w.err, err)
	}
}

// reveal renames a write's files, or removes them, and appends the folders that must then be synced.
func (f *folder) reveal(ctx context.Context, w *write, changed []string) ([]string, error) {
	for i, file := range w.files {
		path, temporary := f.pathOf(file.Key), w.staged[i]
		change := func() error { return replaceFile(path, temporary) }
		var err error
		if w.conditional {
			err = f.ifUnchanged(ctx, file, change)
		} else {
			err = change()
		}
		if temporary == "" && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return changed, err
		}
		w.staged[i] = ""
		dir := filepath.Dir(path)
		changed = append(changed, dir)
		mayBeNew := temporary != "" && file.Replaces == ""
		for mayBeNew && len(dir) > len(f.top) {
			dir = filepath.Dir(dir)
			changed = append(changed, dir)
		}
	}
	return changed, nil
}

// replaceFile renames temporary to path, or removes the file at path if temporary is "".
func replaceFile(path, temporary string) error {
	if temporary == "" {
		_ = removeFile(temporaryOf(path)) // Only a crash leaves a temporary file.
		return removeFile(path)
	}
	if err := syscall.Rename(temporary, path); err != nil { // os.Rename would first look at the target.
		return &os.LinkError{Op: "rename", Old: temporary, New: path, Err: err}
	}
	return nil
}

// ifUnchanged makes a change if a file's condition holds. It locks the file's folder against other writers meanwhile.
func (f *folder) ifUnchanged(ctx context.Context, file File, change func() error) error {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	dir, err := openFile(filepath.Dir(f.pathOf(file.Key)), os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) && file.Replaces != "" {
		return ErrReplaced
	}
	if err != nil {
		return err
	}
	defer dir.Close() // That releases the lock.
	lock := func() error { return syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }
	if err := wait.Until(ctx, lock, func(error) {}); err != nil {
		return &fs.PathError{Op: "lock", Path: dir.Name(), Err: err}
	}
	if err := checkUnchanged(ctx, f, file); err != nil {
		return err
	}
	return change()
}
