// Package files sends local files to the content store's route, for the command "publish" and for the demo. A file is stored whole or not
// at all, unless it is larger than one request may be.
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

	"post-publication-combiner/clients/content"
	"post-publication-combiner/internal/web"
)

// Small files share a request, up to these limits.
const (
	groupFiles = 1000
	groupBytes = 8 << 20
)

// standardInput is the argument that means standard input.
const standardInput = "-"

// ErrNotJSON is why a file in a folder is passed over unread.
var ErrNotJSON = errors.New("its name does not end in .json, .jsonl or .ndjson")

// Publisher uploads files. It calls all its functions except Post from the caller's goroutine.
type Publisher struct {
	// Post makes the request. It must return a *web.Error if the service refuses.
	Post  func(ctx context.Context, body io.Reader) (content.Receipt, error)
	Input io.Reader
	// Stored is given each request's documents, and PassedOver each file that is not stored.
	Stored     func([]content.Placed)
	PassedOver func(file string, why error)
	// Progress, where set, is told how many of the files' bytes have been dealt with.
	Progress func(done, total int64)

	done, total int64
	// filled maps each edition without a uuid that has been stored so far to the file that it came from.
	filled map[place]origin
}

type file struct {
	path string
	size int64
	// isStream is set for a pipe, which can be read only once and therefore shares no request.
	isStream bool
}

// Publish uploads files, folders with everything beneath them, and "-" for Input. It reports a faulty file to PassedOver, and fails only
// for a cause that is not one file's. It stores nothing if one of the paths does not exist.
func (p *Publisher) Publish(ctx context.Context, paths ...string) error {
	var files []file
	for _, path := range paths {
		found, err := p.list(path)
		if err != nil {
			return err
		}
		files = append(files, found...)
	}
	for _, f := range files {
		p.total += f.size
	}
	p.filled = map[place]origin{}
	for len(files) > 0 {
		count, size := firstGroup(files)
		if err := p.publish(ctx, files[:count]); err != nil {
			return err
		}
		files = files[count:]
		p.done += size
	}
	return nil
}

// firstGroup counts the first files that share a request, and their bytes.
func firstGroup(files []file) (count int, size int64) {
	for count, size = 1, files[0].size; count < min(len(files), groupFiles) && !files[0].isStream; count++ {
		if files[count].isStream || size+files[count].size > groupBytes {
			break
		}
		size += files[count].size
	}
	return count, size
}

// list returns the files at or beneath a path. Like a shell, it leaves out hidden files and folders.
func (p *Publisher) list(root string) (files []file, err error) {
	if root == standardInput {
		return []file{{path: root, isStream: true}}, nil
	}
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []file{{root, info.Size(), !info.Mode().IsRegular()}}, nil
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
			files = append(files, file{path: path, size: sizeOf(path)})
		}
		return nil
	})
	return files, err
}

// sizeOf returns a file's size, or 0 after an error, which reading the file will report.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// publish uploads a group of files in one request. It halves a group that is refused, until it has found the files at fault.
func (p *Publisher) publish(ctx context.Context, group []file) error {
	u := &upload{Publisher: p, splits: len(group) == 1, filling: map[place]origin{}}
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
	if !refused {
		return false
	}
	if refusal.Status == http.StatusNotFound { // A service without the store answers so too.
		return strings.Contains(refusal.Message, content.NothingToDelete)
	}
	statuses := []int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}
	return slices.Contains(statuses, refusal.Status)
}
