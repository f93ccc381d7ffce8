package outputs

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"

	"post-publication-combiner/internal/wait"
)

// bucket is one of the two bucket settings, and what it opens.
type bucket struct {
	setting, url string
	// folder is its default place in DATA_DIR, and marker the key that holds its identity.
	folder, marker string

	opened   *blob.Bucket
	claiming sync.Mutex
}

func (b *bucket) address(dataDir string) (*url.URL, error) {
	folder, err := filepath.Abs(filepath.Join(dataDir, b.folder))
	if err != nil {
		return nil, fmt.Errorf("DATA_DIR: %w", err)
	}
	return url.Parse(cmp.Or(b.url, (&url.URL{Scheme: fileblob.Scheme, Path: folder}).String()))
}

// keepApart refuses settings that would put drafts where the public can read them.
func keepApart(public, private *bucket, dataDir string) error {
	var places [2]string
	for i, b := range []*bucket{public, private} {
		address, err := b.address(dataDir)
		if err != nil {
			return err
		}
		places[i] = address.Scheme + ":" + filepath.Join(address.Host, address.Path) + "/" + address.Query().Get("prefix")
	}
	if strings.HasPrefix(places[1], places[0]) {
		return fmt.Errorf("%s is inside %s, which would publish drafts", private.setting, public.setting)
	}
	return nil
}

func (b *bucket) open(ctx context.Context, dataDir string) (*blob.Bucket, error) {
	address, err := b.address(dataDir)
	if err != nil {
		return nil, err
	}
	var mux blob.URLMux
	mux.RegisterBucket(s3blob.Scheme, &s3blob.URLOpener{})
	// Temporary files stay beside their targets, since a rename cannot cross file systems.
	mux.RegisterBucket(fileblob.Scheme, &fileblob.URLOpener{Options: fileblob.Options{CreateDir: true, NoTempDir: true, DirFileMode: 0o755, Metadata: fileblob.MetadataDontWrite}})
	if b.opened, err = mux.OpenBucketURL(ctx, address); err != nil {
		return nil, fmt.Errorf("%s: %w", b.setting, err)
	}
	return b.opened, nil
}

func (b *bucket) close() error {
	if b.opened == nil {
		return nil
	}
	return b.opened.Close()
}

// claim waits for the bucket, and fails if the database has been used with another.
func (b *bucket) claim(ctx context.Context, env *Env) error {
	b.claiming.Lock()
	defer b.claiming.Unlock()
	var found, expected string
	_ = wait.Until(ctx, func() (err error) { // It fails only when ctx ends.
		if found, err = b.identity(ctx); err == nil {
			expected, err = env.DB.SettleOn(ctx, b.setting, found)
		}
		return err
	}, func(err error) { env.Log.WithError(err).Warnf("Cannot use the bucket of %s yet", b.setting) })
	if found != expected && ctx.Err() == nil {
		return fmt.Errorf("%s is not the bucket that this database has been used with; replicas must share one. "+
			"To move to it, copy the old bucket's files, or write %s into its file %s", b.setting, expected, b.marker)
	}
	return nil
}

func (b *bucket) identity(ctx context.Context) (string, error) {
	text, err := b.opened.ReadAll(ctx, b.marker)
	if gcerrors.Code(err) == gcerrors.NotFound {
		text = []byte(rand.Text())
		err = b.opened.WriteAll(ctx, b.marker, text, &blob.WriterOptions{IfNotExist: true, ContentType: "text/plain"})
	}
	return strings.TrimSpace(string(text)), err
}
