package site

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"

	"post-publication-combiner/internal/web"
)

const (
	staticFolder = "static"
	// The files are held in memory, and each has a route.
	maxStaticBytes, maxStaticFiles = 32 << 20, 1000
)

// File is a publisher's static file, such as a style sheet. Path is its address, unescaped.
type File struct {
	Path, ContentType string
	Body              []byte
}

// ReadFiles reads the files in the static/ folder of PRESENTERS_DIR, which may be "". It leaves out hidden files, and
// follows links only within static/.
func ReadFiles(dir string) ([]File, error) {
	if dir == "" {
		return nil, nil
	}
	folder := filepath.Join(dir, staticFolder)
	root, err := os.OpenRoot(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("PRESENTERS_DIR: %w", err)
	}
	defer root.Close()
	reader := fileReader{folder: root.FS()}
	if err := reader.read("."); err != nil {
		return nil, fmt.Errorf("PRESENTERS_DIR: %s: %w", folder, err)
	}
	return reader.files, nil
}

type fileReader struct {
	folder fs.FS
	files  []File
	bytes  int64
}

// read takes a file or a folder. fs.WalkDir would pass over the links that Kubernetes mounts a ConfigMap's folders as.
func (r *fileReader) read(name string) error {
	info, err := fs.Stat(r.folder, name)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return r.add(name, info)
	}
	entries, err := fs.ReadDir(r.folder, name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if isHidden(entry.Name()) {
			continue
		}
		if err := r.read(path.Join(name, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (r *fileReader) add(name string, info fs.FileInfo) error {
	r.bytes += info.Size()
	switch {
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is no ordinary file", name)
	case strings.ContainsAny(name, "{}*"):
		return fmt.Errorf("%s has {, } or * in its name, which no route may have", name)
	case r.bytes > maxStaticBytes || len(r.files) == maxStaticFiles:
		return fmt.Errorf("it holds more than %d files or %d MiB", maxStaticFiles, maxStaticBytes>>20)
	}
	body, err := fs.ReadFile(r.folder, name)
	if err != nil {
		return err
	}
	r.files = append(r.files, File{"/" + name, cmp.Or(mime.TypeByExtension(path.Ext(name)), http.DetectContentType(body)), body})
	return nil
}

// routeFiles serves each file at the root. A robots.txt replaces the site's own, and no file may take any other route.
func (s *site) routeFiles(files []File, routes web.Routes) error {
	for _, file := range files {
		if file.Path != RobotsURL && s.Frame.Taken(file.Path) {
			return fmt.Errorf("PRESENTERS_DIR: %s%s is at an address that the service has a route for", staticFolder, file.Path)
		}
		resource := web.Resource{ContentType: file.ContentType, Policy: s.Frame.Policy(), CacheControl: web.CacheFile, Body: file.Body}
		encoded := map[bool]*web.Encoded{false: resource.Encode(false), true: resource.Encode(isText(file.ContentType))}
		routes(http.MethodGet, file.Path, func(w http.ResponseWriter, r *http.Request) error {
			return encoded[web.AcceptsGzip(r)].Serve(w, r)
		})
	}
	return nil
}

// isText reports whether files of a type are worth compressing.
func isText(contentType string) bool {
	return strings.HasPrefix(contentType, "text/") || strings.Contains(contentType, "xml") || strings.Contains(contentType, "json")
}
