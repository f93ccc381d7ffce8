// Package files sends a person's files to the content store's route, for the command publish and for the demo.
// A file is stored whole or not at all, unless it is more than one request may hold.
package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"post-publication-combiner/internal/content"
	"post-publication-combiner/internal/web"
)

// Small files share a request, up to these limits.
const (
	groupFiles = 1000
	groupBytes = 8 << 20
)

// standardInput is its name as an argument.
const standardInput = "-"

// ErrNotJSON is why a file in a folder is passed over unread.
var ErrNotJSON = errors.New("its name does not end in .json, .jsonl or .ndjson")

// Publisher calls all its functions but Post from the caller's goroutine.
type Publisher struct {
	// Post makes the request. A refusal is a *web.Error.
	Post  func(ctx context.Context, body io.Reader) (content.Receipt, error)
	Input io.Reader
	// Stored is given each request's documents, and PassedOver each file that is not stored.
	Stored     func([]content.Placed)
	PassedOver func(file string, why error)
	// Progress, where set, is told how many of the files' bytes have been dealt with.
	Progress func(done, total int64)

	done, total int64
}

type file struct {
	path string
	size int64
}

// Publish takes a file, a folder with all beneath it, or "-". It fails for what is no one file's fault.
func (p *Publisher) Publish(ctx context.Context, path string) error {
	files, err := p.list(path)
	for _, f := range files {
		p.total += f.size
	}
	for len(files) > 0 && err == nil {
		count, size := 1, files[0].size
		for ; count < min(len(files), groupFiles) && size+files[count].size <= groupBytes; count++ {
			size += files[count].size
		}
		err = p.publish(ctx, files[:count])
		files = files[count:]
		p.done += size
	}
	return err
}

// list leaves out what is hidden, as a shell would.
func (p *Publisher) list(root string) (files []file, err error) {
	if root == standardInput {
		return []file{{path: root}}, nil
	}
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []file{{root, info.Size()}}, nil
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			p.PassedOver(path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
		case !slices.Contains([]string{".json", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(name))):
			p.PassedOver(path, ErrNotJSON)
		default:
			files = append(files, file{path, sizeOf(path)})
		}
		return nil
	})
	return files, err
}

// sizeOf is 0 for a file that cannot be opened, which reading it will report.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// publish halves a group that is refused, until it has found the files at fault.
func (p *Publisher) publish(ctx context.Context, group []file) error {
	u := &upload{Publisher: p, splits: len(group) == 1}
	err := u.send(ctx, group)
	switch {
	case err == nil || !isFilesFault(err):
		return err
	case len(group) > 1:
		if err := p.publish(ctx, group[:len(group)/2]); err != nil {
			return err
		}
		return p.publish(ctx, group[len(group)/2:])
	case u.stored > 0:
		err = fmt.Errorf("its first %d documents are stored, and none of the rest: %w", u.stored, err)
	}
	p.PassedOver(group[0].path, err)
	return nil
}

// unreadable is a file that cannot be read as documents.
type unreadable struct{ error }

func isFilesFault(err error) bool {
	if _, is := errors.AsType[unreadable](err); is {
		return true
	}
	refusal, refused := errors.AsType[*web.Error](err)
	return refused && slices.Contains([]int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, refusal.Status)
}
