package bucket

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
)

// File is a file of a bucket.
type File struct {
	Key          string
	Body         []byte
	CacheControl string
	// ContentType is JSON by default.
	ContentType string
	// Stream takes the place of Body, for a file that is too large for memory.
	Stream io.Reader
}

func (f File) isRemoval() bool { return f.Body == nil && f.Stream == nil }

func (f File) content() io.Reader {
	if f.Stream != nil {
		return f.Stream
	}
	return bytes.NewReader(f.Body)
}

const (
	jsonType = "application/json"
	// fileTimeout ends the wait for a bucket that has stopped answering.
	fileTimeout = 15 * time.Second
)

// ErrReplaced means that another writer has changed a file since its ETag was read.
var ErrReplaced = errors.New("another writer has replaced the file")

// Missing reports whether a read failed since there is no such file. The driver gives a missing bucket the same code.
func Missing(err error) bool {
	return gcerrors.Code(err) == gcerrors.NotFound && s3Code(err) != "NoSuchBucket"
}

func s3Code(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// explain404 follows up S3's 404 to a HEAD, which has no body to say whether the file or the bucket is missing.
func explain404(ctx context.Context, bucket *blob.Bucket, key string, err error) error {
	if s3Code(err) != "NotFound" {
		return err
	}
	reader, cause := bucket.NewReader(ctx, key, nil)
	if cause != nil {
		return cause
	}
	_ = reader.Close() // The file has come since, so the bucket is there.
	return err
}

// Read returns up to limit bytes of a file, and an ETag for Replace. They are nil and "" where there is no file.
func Read(ctx context.Context, bucket *blob.Bucket, key string, limit int64) (body []byte, etag string, err error) {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	// A folder's reader has no ETag, so that is read first. Should the file change in between, Replace fails, which is safe.
	if isFolder(bucket) {
		before, err := Stat(ctx, bucket, key)
		if err != nil || before.ETag == "" {
			return nil, "", err
		}
		etag = before.ETag
	}
	reader, err := bucket.NewReader(ctx, key, nil)
	if Missing(err) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	defer reader.Close()
	var object s3.GetObjectOutput
	if reader.As(&object) && object.ETag != nil {
		etag = *object.ETag
	}
	buffer := bytes.NewBuffer(make([]byte, 0, min(reader.Size(), limit)+bytes.MinRead))
	_, err = buffer.ReadFrom(io.LimitReader(reader, limit))
	return buffer.Bytes(), etag, err
}

// Stat returns empty attributes for a file that is not there.
func Stat(ctx context.Context, bucket *blob.Bucket, key string) (*blob.Attributes, error) {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	attributes, err := bucket.Attributes(ctx, key)
	err = explain404(ctx, bucket, key, err)
	if Missing(err) {
		return new(blob.Attributes), nil
	}
	return attributes, err
}

// Keys lists the files under a prefix.
func Keys(ctx context.Context, bucket *blob.Bucket, prefix string) (keys []string, err error) {
	pageSize := 1000
	if isFolder(bucket) {
		pageSize = 50_000 // Each page of a folder reads the whole of it.
	}
	for token := blob.FirstPageToken; len(token) > 0; {
		var page []*blob.ListObject
		ctx, cancel := context.WithTimeout(ctx, fileTimeout)
		page, token, err = bucket.ListPage(ctx, token, pageSize, &blob.ListOptions{Prefix: prefix})
		cancel()
		if err != nil {
			return nil, err
		}
		for _, object := range page {
			keys = append(keys, object.Key)
		}
	}
	return keys, nil
}

// Put writes a file whole, or removes it where its body is nil, and returns once that would survive a power cut.
func Put(ctx context.Context, bucket *blob.Bucket, file File) error {
	return put(ctx, bucket, file, nil)
}

// Remove deletes a file, if it is there.
func Remove(ctx context.Context, bucket *blob.Bucket, key string) error {
	return Put(ctx, bucket, File{Key: key})
}

// Replace is Put, provided that the file still has an ETag, or is still absent where that is "".
// Otherwise it returns ErrReplaced. Of rival writers, in any process, only one succeeds.
func Replace(ctx context.Context, bucket *blob.Bucket, file File, etag string) error {
	if file.isRemoval() && etag == "" {
		return checkETag(ctx, bucket, file.Key, etag)
	}
	err := put(ctx, bucket, file, &etag)
	if gcerrors.Code(err) == gcerrors.FailedPrecondition || Missing(err) && etag != "" || s3Code(err) == "ConditionalRequestConflict" {
		return ErrReplaced
	}
	return err
}

func checkETag(ctx context.Context, bucket *blob.Bucket, key, etag string) error {
	found, err := Stat(ctx, bucket, key)
	if err == nil && found.ETag != etag {
		return ErrReplaced
	}
	return err
}

// put has no condition where etag is nil.
func put(ctx context.Context, bucket *blob.Bucket, file File, etag *string) error {
	unsynced, err := putUnsynced(ctx, bucket, file, etag)
	if err != nil {
		return err
	}
	return syncFolders(unsynced)
}

// putUnsynced leaves it to the caller to sync the folders that it has changed.
func putUnsynced(ctx context.Context, bucket *blob.Bucket, file File, etag *string) (unsynced []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	switch {
	case !isFolder(bucket):
		err = explain404(ctx, bucket, file.Key, putInS3(ctx, bucket, file, etag))
	case file.isRemoval():
		unsynced, err = removeFromFolder(ctx, bucket, file.Key, etag)
	default:
		unsynced, err = writeInFolder(ctx, bucket, file, etag)
	}
	if file.isRemoval() && etag == nil && Missing(err) {
		return nil, nil
	}
	return unsynced, err
}

func putInS3(ctx context.Context, bucket *blob.Bucket, file File, etag *string) error {
	create := etag != nil && *etag == ""
	ifMatch := func(as func(any) bool) error {
		var upload *transfermanager.UploadObjectInput
		var removal *s3.DeleteObjectInput
		switch {
		case create:
		case as(&upload):
			upload.IfMatch = etag
		case as(&removal):
			removal.IfMatch = etag
		default:
			return errors.New("the S3 driver takes no condition")
		}
		return nil
	}
	if file.isRemoval() {
		return bucket.DeleteWithOptions(ctx, file.Key, &blob.DeleteOptions{BeforeDelete: ifMatch})
	}
	options := &blob.WriterOptions{ContentType: cmp.Or(file.ContentType, jsonType), CacheControl: file.CacheControl, IfNotExist: create, BeforeWrite: ifMatch}
	if file.Stream != nil {
		options.MaxConcurrency = 1 // Each part that is on its way is held in memory.
		return bucket.Upload(ctx, file.Key, file.Stream, options)
	}
	return bucket.WriteAll(ctx, file.Key, file.Body, options)
}
