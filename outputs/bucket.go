package outputs

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"

	"post-publication-combiner/internal/wait"
)

const checksumValidation = "response_checksum_validation"

// bucket is one of the two bucket settings, and what it opens.
type bucket struct {
	setting, url string
	// folder is its default place in DATA_DIR, and marker the key that holds its identity.
	folder, marker string

	opened   *blob.Bucket
	claiming sync.Mutex
}

// address makes a folder's path absolute, and a prefix a folder's name.
func (b *bucket) address(dataDir string) (*url.URL, error) {
	address := &url.URL{Scheme: fileblob.Scheme, Path: filepath.Join(dataDir, b.folder)}
	var err error
	if b.url != "" {
		if address, err = url.Parse(b.url); err != nil {
			return nil, fmt.Errorf("%s is not a URL", b.setting)
		}
	}
	if address.Scheme == fileblob.Scheme {
		if address.Host != "" && address.Host != "." && address.Host != "localhost" || address.Path == "" {
			return nil, fmt.Errorf("%s: a folder is written file:///absolute/path or file://./relative/path", b.setting)
		}
		if address.Path, err = filepath.Abs(strings.TrimPrefix(address.Host, "localhost") + address.Path); err != nil {
			return nil, fmt.Errorf("%s: %w", b.setting, err)
		}
		address.Host = ""
	} else if strings.Trim(address.Path, "/") != "" { // The driver would pass over it.
		return nil, fmt.Errorf("%s: a place within an S3 bucket is written s3://bucket?prefix=place/", b.setting)
	}
	query := address.Query()
	if prefix := path.Clean("/" + query.Get("prefix")); prefix != "/" {
		query.Set("prefix", prefix[1:]+"/")
	} else {
		query.Del("prefix")
	}
	if address.Scheme == s3blob.Scheme && !query.Has(checksumValidation) {
		query.Set(checksumValidation, "when_required") // Otherwise the SDK writes a line that is not JSON for each file without a checksum.
	}
	address.RawQuery = query.Encode()
	return address, nil
}

// keepApart refuses settings that would put drafts where the public can read them.
func keepApart(public, private *bucket, dataDir string) error {
	var places [2]string
	for i, b := range []*bucket{public, private} {
		address, err := b.address(dataDir)
		if err != nil {
			return err
		}
		place := address.Host
		if address.Scheme == fileblob.Scheme {
			place = withoutLinks(address.Path)
		}
		places[i] = address.Scheme + ":" + strings.TrimSuffix(path.Join(place, address.Query().Get("prefix")), "/") + "/"
	}
	if strings.HasPrefix(places[1], places[0]) {
		return fmt.Errorf("%s is inside %s, which would publish drafts", private.setting, public.setting)
	}
	return nil
}

// withoutLinks follows the symbolic links in as much of an absolute path as exists.
func withoutLinks(folder string) string {
	if resolved, err := filepath.EvalSymlinks(folder); err == nil || folder == filepath.Dir(folder) {
		return resolved
	}
	return filepath.Join(withoutLinks(filepath.Dir(folder)), filepath.Base(folder))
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
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	text, err := b.opened.ReadAll(ctx, b.marker)
	if gcerrors.Code(err) == gcerrors.NotFound {
		text = []byte(rand.Text())
		err = Replace(ctx, b.opened, File{Key: b.marker, Body: text}, "")
	}
	return strings.TrimSpace(string(text)), err
}
