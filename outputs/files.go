package outputs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
)

// File is a JSON file of a bucket.
type File struct {
	Key          string
	Body         []byte
	CacheControl string
}

// fileTimeout ends the wait for a bucket that has stopped answering.
const fileTimeout = 15 * time.Second

// ErrReplaced means that another writer has changed a file since its ETag was read.
var ErrReplaced = errors.New("another writer has replaced the file")

// Put writes a file whole, and returns once it would survive a power cut, which blob's own writes to a folder do not wait for.
func Put(ctx context.Context, bucket *blob.Bucket, file File) error {
	return write(ctx, bucket, file, nil)
}

// Replace is Put, provided that the file still has an ETag, or is still absent where that is "".
// S3 checks that as it writes. A folder is checked just before, which is enough for one process.
func Replace(ctx context.Context, bucket *blob.Bucket, file File, etag string) error {
	err := write(ctx, bucket, file, &etag)
	if gcerrors.Code(err) == gcerrors.FailedPrecondition {
		return ErrReplaced
	}
	return err
}

func write(ctx context.Context, bucket *blob.Bucket, file File, etag *string) error {
	ctx, abandon := context.WithTimeout(ctx, fileTimeout)
	defer abandon()
	var local *os.File
	writer, err := bucket.NewWriter(ctx, file.Key, &blob.WriterOptions{
		ContentType: "application/json", CacheControl: file.CacheControl, IfNotExist: etag != nil && *etag == "",
		BeforeWrite: func(as func(any) bool) error {
			var upload *transfermanager.UploadObjectInput
			if !as(&local) && as(&upload) && etag != nil && *etag != "" {
				upload.IfMatch = etag
			}
			return nil
		},
	})
	if err != nil {
		return err
	}
	if _, err = writer.Write(file.Body); err == nil && local != nil {
		if err = local.Sync(); err == nil && etag != nil {
			err = expect(ctx, bucket, file.Key, *etag)
		}
	}
	if err != nil {
		abandon() // Close would otherwise put half a file in place.
		_ = writer.Close()
		return err
	}
	if err := writer.Close(); err != nil || local == nil {
		return err
	}
	return SyncFolders(local.Name(), 1+strings.Count(file.Key, "/"))
}

func expect(ctx context.Context, bucket *blob.Bucket, key, etag string) error {
	found, err := Stat(ctx, bucket, key)
	if err == nil && found.ETag != etag {
		return ErrReplaced
	}
	return err
}

// Stat is zero for a file that is not there.
func Stat(ctx context.Context, bucket *blob.Bucket, key string) (*blob.Attributes, error) {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	attributes, err := bucket.Attributes(ctx, key)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return new(blob.Attributes), nil
	}
	return attributes, err
}

// Remove deletes a file, if it is there, and returns once a power cut would not bring it back.
func Remove(ctx context.Context, bucket *blob.Bucket, key string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	var local *os.File
	if bucket.As(new(os.FileInfo)) { // Opening the file is the only way to learn its folder.
		var reader *blob.Reader
		reader, err = bucket.NewReader(ctx, key, &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
			as(&local)
			return nil
		}})
		if err == nil {
			err = reader.Close()
		}
	}
	if err == nil {
		err = bucket.Delete(ctx, key)
	}
	switch {
	case gcerrors.Code(err) == gcerrors.NotFound:
		return nil
	case err != nil || local == nil:
		return err
	}
	return SyncFolders(local.Name(), 1)
}

// SyncFolders syncs the nearest folders above a file, any of which may be new.
func SyncFolders(path string, levels int) error {
	for range levels {
		path = filepath.Dir(path)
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

// Keys lists the files under a prefix.
func Keys(ctx context.Context, bucket *blob.Bucket, prefix string) (keys []string, err error) {
	pageSize := 1000
	if bucket.As(new(os.FileInfo)) {
		pageSize = 50_000 // Each page of a folder reads the whole of it.
	}
	for token := blob.FirstPageToken; len(token) > 0; {
		var page []*blob.ListObject
		ctx, cancel := context.WithTimeout(ctx, fileTimeout)
		page, token, err = bucket.ListPage(ctx, token, pageSize, &blob.ListOptions{Prefix: prefix})
		if cancel(); err != nil {
			return nil, err
		}
		for _, object := range page {
			keys = append(keys, object.Key)
		}
	}
	return keys, nil
}
