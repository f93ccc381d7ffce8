package bucket

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sirupsen/logrus"

	"post-publication-combiner/internal/wait"
)

const folderScheme = "file"

// Setting is one of the two bucket settings, and what it opens.
type Setting struct {
	// Name is the environment variable's name, and URL its value.
	Name, URL string
	// Folder is the bucket's default place in DATA_DIR, and Marker the key of the file that holds the bucket's identity.
	Folder, Marker string

	opened    *Bucket
	verifying sync.Mutex
}

// address is the URL for the driver: a folder's path is absolute, and a prefix ends in a slash.
func (b *Setting) address(dataDir string) (*url.URL, error) {
	address := &url.URL{Scheme: folderScheme, Path: filepath.Join(dataDir, b.Folder)}
	var err error
	if b.URL != "" {
		address, err = url.Parse(b.URL)
		if err != nil {
			return nil, fmt.Errorf("%s is not a URL", b.Name)
		}
	}
	if address.Scheme == folderScheme {
		isLocal := address.Host == "" || address.Host == "." || address.Host == "localhost"
		if !isLocal || address.Path == "" {
			return nil, fmt.Errorf("%s: a folder is written file:///absolute/path or file://./relative/path", b.Name)
		}
		address.Path, err = filepath.Abs(strings.TrimPrefix(address.Host, "localhost") + address.Path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.Name, err)
		}
		address.Host = ""
	} else if strings.Trim(address.Path, "/") != "" { // The driver would ignore the path.
		return nil, fmt.Errorf("%s: a place within an S3 bucket is written s3://bucket?prefix=place/", b.Name)
	}
	query := address.Query()
	if prefix := path.Clean("/" + query.Get("prefix")); prefix != "/" {
		query.Set("prefix", prefix[1:]+"/")
	} else {
		query.Del("prefix")
	}
	address.RawQuery = query.Encode()
	return address, nil
}

// KeepApart refuses settings that would put drafts where the public can read them.
func KeepApart(public, private *Setting, dataDir string) error {
	var places [2]string
	for i, b := range []*Setting{public, private} {
		address, err := b.address(dataDir)
		if err != nil {
			return err
		}
		place := address.Host
		if address.Scheme == folderScheme {
			place = withoutLinks(address.Path)
		}
		places[i] = address.Scheme + ":" + strings.TrimSuffix(path.Join(place, address.Query().Get("prefix")), "/") + "/"
	}
	if strings.HasPrefix(places[1], places[0]) {
		return fmt.Errorf("%s is inside %s, which would publish drafts", private.Name, public.Name)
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

// Open opens the bucket, without waiting for the network.
func (b *Setting) Open(ctx context.Context, dataDir string) (*Bucket, error) {
	address, err := b.address(dataDir)
	if err != nil {
		return nil, err
	}
	var opened driver
	if address.Scheme == folderScheme {
		opened, err = openFolder(*address)
	} else {
		opened, err = openS3(ctx, *address)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.Name, err)
	}
	b.opened = &Bucket{opened}
	return b.opened, nil
}

// Close closes the bucket, if it was opened.
func (b *Setting) Close() error {
	if b.opened == nil {
		return nil
	}
	return b.opened.driver.close()
}

// Verify waits until the bucket is reachable, and fails if the database has been used with another bucket. agree must return the first
// value that any replica proposed for a name.
func (b *Setting) Verify(
	ctx context.Context, log logrus.FieldLogger, agree func(ctx context.Context, name, proposal string) (string, error),
) error {
	b.verifying.Lock()
	defer b.verifying.Unlock()
	var found, expected string
	_ = wait.Until(ctx, func() (err error) { // It fails only when ctx ends.
		found, err = b.identity(ctx)
		if err == nil {
			expected, err = agree(ctx, b.Name, found)
		}
		return err
	}, func(err error) { log.WithError(err).Warnf("Cannot use the bucket of %s yet", b.Name) })
	if found != expected && ctx.Err() == nil {
		return fmt.Errorf("%s is not the bucket that this database has been used with; replicas must share one. "+
			"To move to it, copy the old bucket's files, or write %s into its file %s", b.Name, expected, b.Marker)
	}
	return nil
}

func (b *Setting) identity(ctx context.Context) (string, error) {
	const maxBytes = 1 << 10
	text, _, err := b.opened.Read(ctx, b.Marker, maxBytes)
	if text == nil && err == nil {
		text = []byte(rand.Text())
		err = b.opened.Replace(ctx, File{Key: b.Marker, Body: text})
	}
	return strings.TrimSpace(string(text)), err
}
