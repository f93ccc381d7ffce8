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

// look is what a publisher's folder makes of the frame. It does not change.
type look struct {
	templates *template.Template
	languages languages
	// hasIcon is set where static/ has a favicon.ico, which a browser asks for by itself.
	hasIcon bool
}

var builtInLook = sync.OnceValue(func() *look {
	l, err := readLook("")
	if err != nil {
		panic(err) // The built-in files are tested.
	}
	return l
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

// ISODate has milliseconds, and is "" for the zero time.
func ISODate(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}

// readLook takes "" for no folder.
func readLook(dir string) (*look, error) {
	templates, err := template.New("frame").Funcs(Funcs()).Funcs(template.FuncMap{"instant": instant}).Parse(frameSource)
	if err != nil {
		return nil, err
	}
	l := &look{templates: templates}
	l.languages, err = readLanguages(dir)
	if err != nil || dir == "" {
		return l, err
	}
	_, err = os.Stat(filepath.Join(dir, staticFolder, "favicon.ico"))
	l.hasIcon = err == nil
	files, err := ReadTemplates(os.DirFS(dir), dir)
	if err != nil {
		return nil, err
	}
	if err := l.redefine(files); err != nil {
		return nil, err
	}
	return l, l.try()
}

// frameBlocks are the templates that _site.html may redefine.
var frameBlocks = []string{"head", "masthead", "footer"}

var frameBlockCall = regexp.MustCompile(`\{\{-?\s*(?:template|block)\s+"(head|masthead|footer)"`)

// redefine takes the frame's blocks from _site.html, with the further templates that they may call.
// A block that one of the files calls by itself is written for a presenter's data, and is left to the presenters.
func (l *look) redefine(files []TemplateFile) error {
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
		if defined.Tree == nil || !isBlock && l.templates.Lookup(name) != nil {
			continue
		}
		// A definition that is empty would not replace another.
		if _, err := l.templates.New(name).Parse(`{{""}}`); err != nil {
			return err
		}
		if _, err := l.templates.AddParseTree(name, defined.Tree); err != nil {
			return err
		}
	}
	return nil
}

// try finds the faults that show only once the frame runs, in its branches for what is absent and for what is there.
func (l *look) try() error {
	links := []Link{{Title: "Title", URL: "/"}}
	full := Page{Title: "Title", Description: "Description", URL: "/", Image: "/", Article: new(Article), Feeds: links}
	for _, view := range []*frameView{{}, {Name: "Name", Search: true, Links: links, Page: full, Data: new(linkedData)}} {
		if err := l.templates.Execute(io.Discard, view); err != nil {
			return err
		}
	}
	return nil
}

// WithLook gives the frame the templates and labels in a folder, which may be "".
func (f Frame) WithLook(dir string) (_ Frame, err error) {
	f.look, err = readLook(dir)
	if err != nil {
		return Frame{}, fmt.Errorf("PRESENTERS_DIR: %w", err)
	}
	return f, nil
}

func (f Frame) currentLook() *look { return cmp.Or(f.look, builtInLook()) }

// Labels are those of the language that is nearest to a page's.
func (f Frame) Labels(language string) Labels { return f.currentLook().languages.of(language) }

// AllLabels is a text that changes when any label does.
func (f Frame) AllLabels() string { return fmt.Sprint(f.currentLook().languages) }

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }
