package site

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

//go:embed frame.html
var frameSource string

// theme is the frame's templates and labels, with the publisher's own from PRESENTERS_DIR. It does not change once it is read.
type theme struct {
	templates *template.Template
	languages languages
	// hasIcon is set where static/ has a favicon.ico, which a browser asks for by itself.
	hasIcon bool
}

var builtInTheme = sync.OnceValue(func() *theme {
	t, err := readTheme("")
	if err != nil {
		panic(err) // The built-in files are tested.
	}
	return t
})

// Funcs are the functions that presenters and the frame have beside the standard ones.
func Funcs() template.FuncMap {
	return template.FuncMap{
		"date":         func(t time.Time) string { return t.Format(dayLayout) },
		"isoDate":      ISODate,
		"pageURL":      markup.PageURL,
		"languageName": story.LanguageName,
		"direction":    story.Direction,
	}
}

// ISODate formats a time in UTC with milliseconds, or returns "" for the zero time.
func ISODate(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}

// readTheme reads the built-in theme, and then the publisher's folder, unless dir is "".
func readTheme(dir string) (*theme, error) {
	templates, err := template.New("frame").Funcs(Funcs()).Funcs(template.FuncMap{"instant": instant}).Parse(frameSource)
	if err != nil {
		return nil, err
	}
	t := &theme{templates: templates}
	t.languages, err = readLanguages(dir)
	if err != nil || dir == "" {
		return t, err
	}
	_, err = os.Stat(filepath.Join(dir, staticFolder, "favicon.ico"))
	t.hasIcon = err == nil
	files, err := ReadTemplates(os.DirFS(dir), dir)
	if err != nil {
		return nil, err
	}
	if err := t.redefine(files); err != nil {
		return nil, err
	}
	return t, t.try()
}

// frameBlocks are the templates that _site.html may redefine.
var frameBlocks = []string{"head", "masthead", "footer"}

var frameBlockCall = regexp.MustCompile(`\{\{-?\s*(?:template|block)\s+"(head|masthead|footer)"`)

// redefine takes the frame's blocks from _site.html, with the further templates that they may call.
// A block that one of the files calls by itself is written for a presenter's data, and is left to the presenters.
func (t *theme) redefine(files []TemplateFile) error {
	at := slices.IndexFunc(files, func(f TemplateFile) bool { return f.Name == "_site" })
	if at < 0 {
		return nil
	}
	own, err := template.New(files[at].Path).Funcs(Funcs()).Parse(files[at].Text)
	if err != nil {
		return err
	}
	called := map[string]bool{}
	for _, f := range files {
		for _, call := range frameBlockCall.FindAllStringSubmatch(f.Text, -1) {
			called[call[1]] = true
		}
	}
	for _, defined := range own.Templates() {
		name := defined.Name()
		isBlock := slices.Contains(frameBlocks, name) && !called[name]
		if defined.Tree == nil || !isBlock && t.templates.Lookup(name) != nil {
			continue
		}
		// A definition that is empty would not replace another.
		if _, err := t.templates.New(name).Parse(`{{""}}`); err != nil {
			return err
		}
		if _, err := t.templates.AddParseTree(name, defined.Tree); err != nil {
			return err
		}
	}
	return nil
}

// try runs the templates with empty and with full data, to find the faults that show only when a template runs.
func (t *theme) try() error {
	links := []Link{{Title: "Title", URL: "/"}}
	full := Page{Title: "Title", Description: "Description", URL: "/", Image: "/", Article: new(Article), Feeds: links}
	for _, view := range []*frameView{{}, {Name: "Name", Search: true, Links: links, Page: full, Data: new(linkedData)}} {
		if err := t.templates.Execute(io.Discard, view); err != nil {
			return err
		}
	}
	return nil
}

// WithTheme returns the frame with the templates and labels in a folder, which may be "".
func (f Frame) WithTheme(dir string) (_ Frame, err error) {
	f.theme, err = readTheme(dir)
	if err != nil {
		return Frame{}, fmt.Errorf("PRESENTERS_DIR: %w", err)
	}
	return f, nil
}

func (f Frame) currentTheme() *theme { return cmp.Or(f.theme, builtInTheme()) }

// Labels returns the labels of the language that is nearest to a page's language.
func (f Frame) Labels(language string) Labels { return f.currentTheme().languages.of(language) }

// AllLabels is a text that changes when any label does.
func (f Frame) AllLabels() string { return fmt.Sprint(f.currentTheme().languages) }

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }
