package fronts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"post-publication-combiner/outputs"
	"post-publication-combiner/store"
)

// maxFileBytes bounds what is read from the bucket, whoever wrote it.
const maxFileBytes = 8 << 20

var (
	errChanged  = errors.New("the file has been changed by someone else")
	errTooLarge = fmt.Errorf("the file is larger than %d bytes", maxFileBytes)
)

// files is the private bucket, with compare-and-swap.
type files struct {
	bucket *blob.Bucket
	db     *store.DB
	isS3   bool
}

func newFiles(bucket *blob.Bucket, db *store.DB) files {
	return files{bucket, db, bucket.As(new(*s3.Client))}
}

// file is a key as it was read. body is nil where there was no file, and is cut off just past maxFileBytes.
type file struct {
	key  string
	body []byte
	etag *string
}

func (f files) read(ctx context.Context, key string) (file, error) {
	reader, err := f.bucket.NewReader(ctx, key, nil)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return file{key: key}, nil
	} else if err != nil {
		return file{}, err
	}
	defer reader.Close()
	var object s3.GetObjectOutput
	reader.As(&object)
	body := bytes.NewBuffer(make([]byte, 0, min(reader.Size(), maxFileBytes)+bytes.MinRead))
	_, err = body.ReadFrom(io.LimitReader(reader, maxFileBytes+1))
	return file{key, body.Bytes(), object.ETag}, err
}

// swap replaces a file, or deletes it where body is nil. It returns errChanged unless the file is still as it was read.
func (f files) swap(ctx context.Context, old file, body []byte) error {
	if old.body == nil && body == nil {
		return nil
	}
	if f.isS3 {
		return f.swapInS3(ctx, old, body)
	}
	return f.swapInFolder(ctx, old, body)
}

func (f files) swapInS3(ctx context.Context, old file, body []byte) (err error) {
	ifMatch := func(as func(any) bool) error {
		var upload *transfermanager.UploadObjectInput
		var removal *s3.DeleteObjectInput
		switch {
		case as(&upload):
			upload.IfMatch = old.etag
		case as(&removal):
			removal.IfMatch = old.etag
		default:
			return errors.New("the S3 driver takes no condition")
		}
		return nil
	}
	if body == nil {
		err = f.bucket.DeleteWithOptions(ctx, old.key, &blob.DeleteOptions{BeforeDelete: ifMatch})
	} else {
		err = f.bucket.WriteAll(ctx, old.key, body, &blob.WriterOptions{ContentType: jsonType, IfNotExist: old.body == nil, BeforeWrite: ifMatch})
	}
	refusal, refused := errors.AsType[smithy.APIError](err)
	if code := gcerrors.Code(err); code == gcerrors.FailedPrecondition || code == gcerrors.NotFound && old.body != nil ||
		refused && refusal.ErrorCode() == "ConditionalRequestConflict" {
		return errChanged
	}
	return err
}

// swapInFolder writes a temporary file, and then compares and renames while it holds a row: a folder has no conditional write.
func (f files) swapInFolder(ctx context.Context, old file, body []byte) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var temporary *os.File
	commit := func() error { return outputs.Remove(ctx, f.bucket, old.key) }
	if body != nil {
		writer, err := f.bucket.NewWriter(ctx, old.key, &blob.WriterOptions{ContentType: jsonType, BeforeWrite: func(as func(any) bool) error {
			as(&temporary)
			return nil
		}})
		if err != nil {
			return err
		}
		commit = sync.OnceValue(writer.Close)
		defer func() {
			cancel()
			_ = commit() // It discards the file, unless that has been renamed.
		}()
		if _, err := writer.Write(body); err != nil {
			return err
		}
		if err := temporary.Sync(); err != nil {
			return err
		}
	}
	err := f.db.Write(ctx, func(q store.Querier) error {
		if _, err := q.Exec(`UPDATE front_config SET generation = generation`); err != nil {
			return err
		}
		current, err := f.read(ctx, old.key)
		if err != nil {
			return err
		}
		if (current.body == nil) != (old.body == nil) || !bytes.Equal(current.body, old.body) {
			return errChanged
		}
		return commit()
	})
	if err != nil || temporary == nil {
		return err
	}
	levels := 1
	if old.body == nil { // Its folders may be new too.
		levels += strings.Count(old.key, "/")
	}
	return outputs.SyncFolders(temporary.Name(), levels)
}
