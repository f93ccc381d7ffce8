package site

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// TemplateFile is one in a folder of presenters. Name is in lower case, and has no extension. Path is for messages.
type TemplateFile struct{ Name, Path, Text string }

// ReadTemplates lists a folder's by name. dir is what messages call the folder.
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
