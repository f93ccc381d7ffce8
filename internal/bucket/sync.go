package bucket

import (
	"errors"
	"os"

	"golang.org/x/sync/errgroup"
)

// syncsAtOnce lets a file system's journal commit several files together.
const syncsAtOnce = 8

// SyncPaths returns once some files and folders would survive a power cut. It passes over a path that has gone.
func SyncPaths(paths []string) error {
	left, err := syncTogether(paths)
	if err != nil {
		return err
	}
	var syncs errgroup.Group
	syncs.SetLimit(syncsAtOnce)
	for _, path := range left {
		syncs.Go(func() error { return syncPath(path) })
	}
	return syncs.Wait()
}

func syncPath(path string) error {
	file, err := openFile(path, os.O_RDONLY)
	if err != nil {
		return ignoreNotExist(err)
	}
	return errors.Join(file.Sync(), file.Close())
}
