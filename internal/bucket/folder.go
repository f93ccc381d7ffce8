package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// folder is a bucket in a file system. gocloud's driver for folders is not used, since its writes are neither durable nor
// conditional, cannot share a sync, and each page of its listings reads the whole folder.
type folder struct {
	// top is the URL's path, and root the place within it that the prefix names.
	top, root string
	mode      fs.FileMode
}

func openFolder(address url.URL) (driver, error) {
	query := address.Query()
	f := &folder{top: address.Path, root: filepath.Join(address.Path, query.Get("prefix")), mode: 0o755}
	for name := range query {
		switch name {
		case "prefix", "create_dir", "no_tmp_dir", "metadata": // The last three are gocloud's, and change nothing here.
		case "dir_file_mode":
			mode, err := strconv.ParseUint(query.Get(name), 0, 32)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			f.mode = fs.FileMode(mode)
		default:
			return nil, fmt.Errorf("a folder's URL has no parameter %q", name)
		}
	}
	return f, os.MkdirAll(f.top, f.mode)
}

func (*folder) close() error { return nil }

func (*folder) batching() (writes, atOnce int) { return 128, 1 }

// Keys are spelled on the disk as gocloud spells them, so that the files of earlier releases are found.
// That also keeps every key within the folder.
var (
	escaped     = regexp.MustCompile(`__0x([0-9a-fA-F]+)__`)
	escapeStart = regexp.MustCompile(`^` + escaped.String())
)

func (f *folder) pathOf(key string) string {
	path, copied := f.root+"/", 0
	for i := range len(key) {
		if mayNeedEscape := key[i] < ' ' || key[i] == '/' || key[i] == '_'; mayNeedEscape && needsEscape(key, i) {
			path += fmt.Sprintf("%s__%#x__", key[copied:i], key[i])
			copied = i + 1
		}
	}
	return path + key[copied:]
}

func needsEscape(key string, at int) bool {
	switch key[at] {
	case '/':
		return at == len(key)-1 || strings.HasSuffix(key[:at], "/") || strings.HasSuffix(key[:at], "..")
	case '_':
		return strings.HasPrefix(key[at:], "__0x") && escapeStart.MatchString(key[at:])
	}
	return key[at] < ' '
}

func unescape(name string) string {
	return escaped.ReplaceAllStringFunc(name, func(sequence string) string {
		code, err := strconv.ParseInt(strings.Trim(sequence, "_"), 0, 32)
		if err != nil {
			return sequence
		}
		return string(rune(code))
	})
}

// infoOf describes a file, with an ETag made of its modification time and size. A directory counts as no file.
func infoOf(info fs.FileInfo, err error) (Info, error) {
	if err != nil || info.IsDir() {
		return Info{}, ignoreNotExist(err)
	}
	return Info{ETag: fmt.Sprintf(`"%x-%x"`, info.ModTime().UnixNano(), info.Size()), Size: info.Size(), Modified: info.ModTime()}, nil
}

func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (f *folder) stat(_ context.Context, key string) (Info, error) {
	return infoOf(os.Stat(f.pathOf(key)))
}

func (f *folder) open(_ context.Context, key string) (io.ReadCloser, Info, error) {
	file, err := openFile(f.pathOf(key), os.O_RDONLY)
	if err != nil {
		return nil, Info{}, ignoreNotExist(err)
	}
	info, err := infoOf(file.Stat())
	if info.ETag == "" {
		return nil, Info{}, errors.Join(err, file.Close())
	}
	return file, info, nil
}

func (f *folder) list(ctx context.Context, beneath string, use func(keys []string) error) error {
	var page []string
	err := eachFile(ctx, f.pathOf(strings.TrimSuffix(beneath, "/")), beneath, func(key string) error {
		page = append(page, key)
		if len(page) < keysPage {
			return nil
		}
		full := page
		page = nil
		return use(full)
	})
	if err != nil {
		return err
	}
	return use(page)
}

// eachFile visits the files beneath a path, whose keys start with a prefix. filepath.WalkDir would hold a whole folder in memory.
func eachFile(ctx context.Context, path, prefix string, visit func(key string) error) error {
	dir, err := os.Open(path)
	if err != nil {
		return ignoreNotExist(err)
	}
	defer dir.Close()
	for ctx.Err() == nil {
		entries, err := dir.ReadDir(keysPage)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, entry := range entries {
			key := prefix + unescape(entry.Name())
			if entry.IsDir() {
				err = eachFile(ctx, filepath.Join(path, entry.Name()), key+"/", visit)
			} else {
				err = visit(key)
			}
			if err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
