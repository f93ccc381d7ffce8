package bucket

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"
	"golang.org/x/sync/errgroup"
)

const (
	jsonType           = "application/json"
	checksumValidation = "response_checksum_validation"
)

// s3Driver is a bucket on S3, where each request is durable by itself.
type s3Driver struct{ blobs *blob.Bucket }

func openS3(ctx context.Context, address url.URL) (driver, error) {
	if query := address.Query(); !query.Has(checksumValidation) {
		query.Set(checksumValidation, "when_required") // Otherwise the SDK logs a line that is not JSON for each file without a checksum.
		address.RawQuery = query.Encode()
	}
	var mux blob.URLMux
	mux.RegisterBucket(s3blob.Scheme, &s3blob.URLOpener{})
	blobs, err := mux.OpenBucketURL(ctx, &address)
	return s3Driver{blobs}, err
}

func (d s3Driver) close() error { return d.blobs.Close() }

func (s3Driver) batching() (writes, atOnce int) { return 32, 8 }

// isMissing reports whether a request failed since there is no such file. The library gives a missing bucket the same code.
func isMissing(err error) bool {
	return gcerrors.Code(err) == gcerrors.NotFound && s3Code(err) != "NoSuchBucket"
}

func s3Code(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// explain404 repeats a HEAD request's 404 as a GET, since only a response with a body says whether the file or the bucket is missing.
func (d s3Driver) explain404(ctx context.Context, key string, err error) error {
	if s3Code(err) != "NotFound" {
		return err
	}
	reader, cause := d.blobs.NewReader(ctx, key, nil)
	if cause != nil {
		return cause
	}
	_ = reader.Close() // The file has come since, so the bucket is there.
	return err
}

func (d s3Driver) open(ctx context.Context, key string) (io.ReadCloser, Info, error) {
	reader, err := d.blobs.NewReader(ctx, key, nil)
	if isMissing(err) {
		return nil, Info{}, nil
	}
	if err != nil {
		return nil, Info{}, err
	}
	info := Info{Size: reader.Size(), Modified: reader.ModTime()}
	var object s3.GetObjectOutput
	if reader.As(&object) && object.ETag != nil {
		info.ETag = *object.ETag
	}
	return reader, info, nil
}

func (d s3Driver) stat(ctx context.Context, key string) (Info, error) {
	attributes, err := d.blobs.Attributes(ctx, key)
	err = d.explain404(ctx, key, err)
	if isMissing(err) {
		return Info{}, nil
	}
	if err != nil {
		return Info{}, err
	}
	return Info{ETag: attributes.ETag, Size: attributes.Size, Modified: attributes.ModTime}, nil
}

func (d s3Driver) list(ctx context.Context, folder string, use func(keys []string) error) error {
	for token := blob.FirstPageToken; len(token) > 0; {
		listing, cancel := context.WithTimeout(ctx, fileTimeout)
		page, next, err := d.blobs.ListPage(listing, token, keysPage, &blob.ListOptions{Prefix: folder})
		cancel()
		if err != nil {
			return err
		}
		keys := make([]string, len(page))
		for i, object := range page {
			keys[i] = object.Key
		}
		if err := use(keys); err != nil {
			return err
		}
		token = next
	}
	return nil
}

// stage sends the first file, and then the others side by side.
func (d s3Driver) stage(ctx context.Context, w *write, allowed permit) error {
	if len(w.files) == 0 {
		return nil
	}
	if err := allowed(ctx); err != nil {
		return err
	}
	if err := d.put(ctx, w.files[0], w.conditional); err != nil {
		return err
	}
	var others errgroup.Group
	for _, file := range w.files[1:] {
		others.Go(func() error { return d.put(ctx, file, w.conditional) })
	}
	return others.Wait()
}

func (s3Driver) commit(context.Context, []*write, permit) {}

func (d s3Driver) put(ctx context.Context, file File, conditional bool) error {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	if conditional && file.isRemoval() && file.Replaces == "" {
		return checkUnchanged(ctx, d, file)
	}
	err := d.explain404(ctx, file.Key, d.send(ctx, file, conditional))
	lostRace := gcerrors.Code(err) == gcerrors.FailedPrecondition || s3Code(err) == "ConditionalRequestConflict"
	hasGone := isMissing(err) && file.Replaces != ""
	switch {
	case conditional && (lostRace || hasGone):
		return ErrReplaced
	case file.isRemoval() && isMissing(err):
		return nil
	}
	return err
}

func (d s3Driver) send(ctx context.Context, file File, conditional bool) error {
	ifMatch := func(as func(any) bool) error {
		var upload *transfermanager.UploadObjectInput
		var removal *s3.DeleteObjectInput
		switch {
		case !conditional || file.Replaces == "":
		case as(&upload):
			upload.IfMatch = &file.Replaces
		case as(&removal):
			removal.IfMatch = &file.Replaces
		default:
			return errors.New("the S3 driver takes no condition")
		}
		return nil
	}
	if file.isRemoval() {
		return d.blobs.DeleteWithOptions(ctx, file.Key, &blob.DeleteOptions{BeforeDelete: ifMatch})
	}
	options := &blob.WriterOptions{
		ContentType: cmp.Or(file.ContentType, jsonType), CacheControl: file.CacheControl,
		IfNotExist: conditional && file.Replaces == "", BeforeWrite: ifMatch,
	}
	if file.Stream != nil {
		options.MaxConcurrency = 1 // Each part that is on its way is held in memory.
		return d.blobs.Upload(ctx, file.Key, file.Stream, options)
	}
	return d.blobs.WriteAll(ctx, file.Key, file.Body, options)
}
