package site

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// TemplateFile is a template in a folder of presenters. Name is in lower case, without an extension. Path is for error messages.
type TemplateFile struct{ Name, Path, Text string }

// ReadTemplates reads a folder's templates, in the order of their names. dir is what error messages call the folder.
func ReadTemplates(folder fs.FS, dir string) (files []TemplateFile, err error) {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	for _, entry := range entries {
		lower := strings.ToLower(entry.Name())
		if isHidden(lower) || !slices.Contains([]string{".html", ".tmpl", ".gohtml"}, filepath.Ext(lower)) {
			continue
		}
		text, err := fs.ReadFile(folder, entry.Name())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
		name := strings.TrimSuffix(strings.TrimSuffix(lower, filepath.Ext(lower)), ".html")
		files = append(files, TemplateFile{name, filepath.Join(dir, entry.Name()), strings.TrimPrefix(string(text), "\uFEFF")})
	}
	return files, nil
}
