package pages

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

const defaultPresenter = "default"

var (
	//go:embed presenters/*.html
	builtIn embed.FS
	//go:embed pages.css
	stylesheet template.CSS
)

// file is a template. name is in lower case, and has no extension.
type file struct{ name, path, text string }

// shared marks a file that is no presenter, but defines templates for all of them.
func (f file) shared() bool { return strings.HasPrefix(f.name, "_") }

// readTemplates lists the built-in files, and then those in dir.
func readTemplates(dir string) ([]file, error) {
	own, _ := fs.Sub(builtIn, "presenters") // The name is valid.
	files, err := readFolder(own, "built-in", nil)
	if err != nil || dir == "" {
		return files, err
	}
	return readFolder(os.DirFS(dir), dir, files)
}

func readFolder(folder fs.FS, dir string, files []file) ([]file, error) {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	for _, entry := range entries {
		lower := strings.ToLower(entry.Name())
		if strings.HasPrefix(lower, ".") || !slices.Contains([]string{".html", ".tmpl", ".gohtml"}, filepath.Ext(lower)) {
			continue
		}
		text, err := fs.ReadFile(folder, entry.Name())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
		name := strings.TrimSuffix(strings.TrimSuffix(lower, filepath.Ext(lower)), ".html")
		files = append(files, file{name, filepath.Join(dir, entry.Name()), strings.TrimPrefix(string(text), "\uFEFF")})
	}
	return files, nil
}

// compile returns the presenters by type. Later files and definitions replace earlier ones.
func compile(files []file) (map[string]*template.Template, error) {
	shared := template.New("").Funcs(template.FuncMap{
		"date":         func(t time.Time) string { return t.Format("2 January 2006") },
		"isoDate":      isoDate,
		"pageURL":      markup.PageURL,
		"languageName": story.LanguageName,
		"direction":    story.Direction,
	})
	for _, f := range files {
		if f.shared() {
			if _, err := shared.New(f.path).Parse(f.text); err != nil {
				return nil, err
			}
		}
	}
	presenters := map[string]*template.Template{}
	for _, f := range slices.DeleteFunc(slices.Clone(files), file.shared) {
		own, err := shared.Clone()
		if err == nil {
			own, err = own.New(f.path).Parse(f.text)
		}
		if err == nil {
			err = try(own)
		}
		if err != nil {
			return nil, err
		}
		presenters[f.name] = own
	}
	return presenters, nil
}

// try finds the faults that show only once a template runs, and that no content could mend:
// markup that cannot be escaped, a template that is not there, and a member that a View does not have.
func try(presenter *template.Template) error {
	for _, view := range trialViews() {
		err := presenter.Execute(io.Discard, view)
		if _, escaping := errors.AsType[*template.Error](err); escaping {
			return err
		}
		if err != nil && strings.Contains(err.Error(), "can't evaluate field") && !strings.Contains(err.Error(), "in type interface") {
			return err
		}
	}
	return nil
}

// trialViews lead a template into its branches for what is absent, and into those for what is there.
func trialViews() []*View {
	empty := View{story: story.Of(new(model.Message)), content: func() map[string]any { return nil }}
	empty.markup = empty.story.Markup(context.Background())
	links := []story.Link{{Title: "Title", URL: "/", Standfirst: "Standfirst", Details: "Details"}}
	part := Part{Title: "Title", URL: "/", Slug: "slug", Body: "Body"}
	recipe := story.Recipe{Ingredients: []story.IngredientGroup{{}}, Steps: []string{""}, Facts: []story.Fact{{}}}
	return []*View{&empty, {
		story: empty.story, content: empty.content, markup: empty.markup,
		Title: "Title", Standfirst: "Standfirst", Byline: "Byline", Section: "section", Kicker: "Kicker", Body: "Body", Details: "Details",
		Published: time.Unix(1, 0), Modified: time.Unix(1, 0), Date: time.Unix(1, 0), Image: story.Picture{URL: "/"}, Notices: []template.HTML{"Notice"}, Facts: recipe.Facts,
		Contact: story.Contact{Phones: []string{"0"}, Emails: []string{"@"}}, Recipes: []Recipe{{Recipe: recipe}}, Links: []LinkGroup{{Links: links}},
		Topics: links, Breadcrumbs: links, Organisations: links, Translations: links, Parts: []Part{part}, Part: &part, Previous: &part, Next: &part,
		PrintURL: "/",
	}}
}

// isoDate is "" for the zero time.
func isoDate(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}
