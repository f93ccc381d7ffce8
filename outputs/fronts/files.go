package fronts

import (
	"context"
	"fmt"

	"post-publication-combiner/internal/bucket"
)

// maxFileBytes bounds what is read from the bucket, whoever wrote it.
const maxFileBytes = 8 << 20

var errTooLarge = fmt.Errorf("the file is larger than %d bytes", maxFileBytes)

// file is a key of the private bucket as it was read. body is nil where there was no file, and is cut off just past maxFileBytes.
type file struct {
	key, etag string
	body      []byte
}

func (o *Output) read(ctx context.Context, key string) (file, error) {
	body, etag, err := bucket.Read(ctx, o.env.Private, key, maxFileBytes+1)
	return file{key, etag, body}, err
}

// swap replaces a file, or deletes it where body is nil. It returns bucket.ErrReplaced unless the file is still as it was read.
func (o *Output) swap(ctx context.Context, old file, body []byte) error {
	return bucket.Replace(ctx, o.env.Private, bucket.File{Key: old.key, Body: body}, old.etag)
}
