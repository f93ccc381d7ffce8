package bucket

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"gocloud.dev/blob"

	"post-publication-combiner/internal/wait"
)

// This file adds what S3 has and blob's driver for folders lacks: changes that are durable, and conditional.

func isFolder(bucket *blob.Bucket) bool { return bucket.As(new(os.FileInfo)) }

// fileInto is a hook that takes the driver's open file, which is the only way to learn a key's place on the disk.
func fileInto(file **os.File) func(func(any) bool) error {
	return func(as func(any) bool) error {
		if !as(file) {
			return errors.New("the folder's driver does not give its file")
		}
		return nil
	}
}

func writeInFolder(ctx context.Context, bucket *blob.Bucket, file File, etag *string) (unsynced []string, err error) {
	writing, abandon := context.WithCancel(ctx)
	defer abandon()
	var temporary *os.File
	writer, err := bucket.NewWriter(writing, file.Key, &blob.WriterOptions{ContentType: cmp.Or(file.ContentType, jsonType), CacheControl: file.CacheControl, BeforeWrite: fileInto(&temporary)})
	if err != nil {
		return nil, err
	}
	rename := sync.OnceValue(writer.Close)
	defer func() {
		abandon()
		_ = rename() // Once abandoned, it discards the temporary file.
	}()
	if _, err := io.Copy(writer, file.content()); err != nil {
		return nil, err
	}
	// The ETag is the size and the time, and the file system's own clock can give two writes the same.
	if err := errors.Join(os.Chtimes(temporary.Name(), time.Time{}, time.Now()), temporary.Sync()); err != nil {
		return nil, err
	}
	if err := changeIfMatch(ctx, bucket, file.Key, etag, temporary, rename); err != nil {
		return nil, err
	}
	levels := 1
	if etag == nil || *etag == "" { // Its folders may be new too.
		levels += strings.Count(file.Key, "/")
	}
	return foldersAbove(temporary.Name(), levels), nil
}

func removeFromFolder(ctx context.Context, bucket *blob.Bucket, key string, etag *string) (unsynced []string, err error) {
	var local *os.File
	reader, err := bucket.NewReader(ctx, key, &blob.ReaderOptions{BeforeRead: fileInto(&local)})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if err := changeIfMatch(ctx, bucket, key, etag, local, func() error { return bucket.Delete(ctx, key) }); err != nil {
		return nil, err
	}
	return foldersAbove(local.Name(), 1), nil
}

// changeIfMatch makes a change if the key still has its ETag, or etag is nil. It locks the folder of local against other writers.
func changeIfMatch(ctx context.Context, bucket *blob.Bucket, key string, etag *string, local *os.File, change func() error) error {
	if etag == nil {
		return change()
	}
	folder, err := os.Open(filepath.Dir(local.Name()))
	if err != nil {
		return err
	}
	defer folder.Close() // That releases the lock.
	lock := func() error { return syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }
	if err := wait.Until(ctx, lock, func(error) {}); err != nil {
		return &os.PathError{Op: "lock", Path: folder.Name(), Err: err}
	}
	if err := checkETag(ctx, bucket, key, *etag); err != nil {
		return err
	}
	return change()
}

func foldersAbove(path string, levels int) (folders []string) {
	for range levels {
		path = filepath.Dir(path)
		folders = append(folders, path)
	}
	return folders
}

// syncFolders syncs each once, however often it is listed.
func syncFolders(paths []string) error {
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		folder, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(folder.Sync(), folder.Close()); err != nil {
			return err
		}
	}
	return nil
}
