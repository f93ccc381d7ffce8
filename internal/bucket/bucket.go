// Package bucket keeps files in a folder or on S3: durably, on a condition, and in step with the database (Syncer).
package bucket

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"time"
)

const (
	// fileTimeout ends the wait for a bucket that has stopped answering.
	fileTimeout = 15 * time.Second
	// keysPage is how many keys a listing gives at a time.
	keysPage = 1000
)

// ErrReplaced means that another writer has changed a file since its ETag was read.
var ErrReplaced = errors.New("another writer has replaced the file")

// File is what a key is to hold. A File with neither a Body nor a Stream is a removal.
type File struct {
	Key  string
	Body []byte
	// Stream takes the place of Body, for a file that is too large for memory.
	Stream io.Reader
	// ContentType is JSON by default. Only S3 stores ContentType and CacheControl.
	ContentType, CacheControl string
	// Replaces is for a conditional write: the ETag that the key must still have, or "" where it must still have no file.
	Replaces string
}

func (f File) isRemoval() bool { return f.Body == nil && f.Stream == nil }

// Info describes a stored file. It is zero where there is none.
type Info struct {
	ETag     string
	Size     int64
	Modified time.Time
}

// write is a group of files on their way into a bucket. No file of the group changes unless the first has.
type write struct {
	files       []File
	conditional bool
	// staged has a folder's temporary files, in the order of files. It has "" for a removal.
	staged []string
	err    error
}

// permit is called just before a change becomes visible to readers. An error from it stops the change.
type permit func(context.Context) error

func always(context.Context) error { return nil }

// driver is a folder or S3.
type driver interface {
	// open returns a nil reader if there is no file.
	open(ctx context.Context, key string) (io.ReadCloser, Info, error)
	stat(ctx context.Context, key string) (Info, error)
	list(ctx context.Context, folder string, use func(keys []string) error) error
	// stage takes the files' bodies, which the caller may then free. S3 shows the files at once, and a folder only after commit.
	stage(ctx context.Context, w *write, allowed permit) error
	// commit returns once some staged writes would survive a power cut. It sets the err of each that has failed.
	commit(ctx context.Context, writes []*write, allowed permit)
	// batching returns how many writes should share one commit, and how many of them should be staged concurrently.
	batching() (writes, atOnce int)
	close() error
}

// Bucket is a folder, or a place on S3.
type Bucket struct{ driver driver }

// Open returns a reader of a file, or nil if there is no file. The reader works until ctx ends.
func (b *Bucket) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	reader, _, err := b.driver.open(ctx, key)
	return reader, err
}

// Read returns up to limit bytes of a file, and its ETag. They are nil and "" where there is no file.
func (b *Bucket) Read(ctx context.Context, key string, limit int64) (body []byte, etag string, err error) {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	reader, info, err := b.driver.open(ctx, key)
	if reader == nil {
		return nil, "", err
	}
	defer reader.Close()
	buffer := bytes.NewBuffer(make([]byte, 0, min(info.Size, limit)+bytes.MinRead))
	_, err = buffer.ReadFrom(io.LimitReader(reader, limit))
	return buffer.Bytes(), info.ETag, err
}

// Stat describes a file without reading it.
func (b *Bucket) Stat(ctx context.Context, key string) (Info, error) {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	return b.driver.stat(ctx, key)
}

// List hands over the keys beneath a folder, which is "" or ends in a slash, a page at a time and in no order.
func (b *Bucket) List(ctx context.Context, folder string, use func(keys []string) error) error {
	return b.driver.list(ctx, folder, use)
}

// Keys returns all keys beneath a folder, sorted.
func (b *Bucket) Keys(ctx context.Context, folder string) (all []string, err error) {
	err = b.List(ctx, folder, func(keys []string) error {
		all = append(all, keys...)
		return nil
	})
	slices.Sort(all)
	return all, err
}

// Put writes a file whole, or removes it, and returns once that would survive a power cut.
func (b *Bucket) Put(ctx context.Context, file File) error {
	return b.writeAlone(ctx, &write{files: []File{file}})
}

// Replace is Put on the condition File.Replaces, and otherwise returns ErrReplaced. Of rival writers, in any process, one succeeds.
func (b *Bucket) Replace(ctx context.Context, file File) error {
	return b.writeAlone(ctx, &write{files: []File{file}, conditional: true})
}

func (b *Bucket) writeAlone(ctx context.Context, w *write) error {
	if err := b.driver.stage(ctx, w, always); err != nil {
		return err
	}
	b.driver.commit(ctx, []*write{w}, always)
	return w.err
}

// checkUnchanged returns ErrReplaced unless a key has the ETag that a file is to replace.
func checkUnchanged(ctx context.Context, d driver, file File) error {
	found, err := d.stat(ctx, file.Key)
	if err == nil && found.ETag != file.Replaces {
		return ErrReplaced
	}
	return err
}
