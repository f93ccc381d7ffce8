package pages

import (
	"context"
	"embed"
	"errors"
	"html/template"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/outputs/site"
)

const defaultPresenter = "default"

var (
	//go:embed presenters/*.html
	builtIn embed.FS
	//go:embed pages.css
	stylesheet template.CSS
)

// isShared reports whether a file is no presenter, but defines templates for all of them.
func isShared(f site.TemplateFile) bool { return strings.HasPrefix(f.Name, "_") }

// readTemplates lists the built-in files, and then those in dir.
func readTemplates(dir string) ([]site.TemplateFile, error) {
	folder, _ := fs.Sub(builtIn, "presenters") // The name is valid.
	files, err := site.ReadTemplates(folder, "built-in")
	if err != nil || dir == "" {
		return files, err
	}
	own, err := site.ReadTemplates(os.DirFS(dir), dir)
	return append(files, own...), err
}

// compile returns the presenters by type. Later files and definitions replace earlier ones.
func compile(files []site.TemplateFile) (map[string]*template.Template, error) {
	shared := template.New("").Funcs(site.Funcs())
	for _, f := range files {
		if isShared(f) {
			if _, err := shared.New(f.Path).Parse(f.Text); err != nil {
				return nil, err
			}
		}
	}
	presenters := map[string]*template.Template{}
	for _, f := range slices.DeleteFunc(slices.Clone(files), isShared) {
		own, err := shared.Clone()
		if err == nil {
			own, err = own.New(f.Path).Parse(f.Text)
		}
		if err == nil {
			err = try(own)
		}
		if err != nil {
			return nil, err
		}
		presenters[f.Name] = own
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

// trialViews returns an empty and a full view, which lead a template into both sides of its conditions.
func trialViews() []*View {
	empty := View{story: story.Of(new(model.Message)), content: func() map[string]any { return nil }}
	empty.markup = empty.story.Markup(context.Background())
	links := []story.Link{{Title: "Title", URL: "/", Standfirst: "Standfirst", Details: "Details"}}
	part := Part{Title: "Title", URL: "/", Slug: "slug", Body: "Body"}
	recipe := story.Recipe{Ingredients: []story.IngredientGroup{{}}, Steps: []string{""}, Facts: []story.Fact{{}}}
	return []*View{&empty, {
		story: empty.story, content: empty.content, markup: empty.markup,
		Title: "Title", Standfirst: "Standfirst", Byline: "Byline", Section: "section", Kicker: "Kicker", Body: "Body", Details: "Details",
		Published: time.Unix(1, 0), Modified: time.Unix(1, 0), Date: time.Unix(1, 0),
		Image: story.Picture{URL: "/"}, Notices: []template.HTML{"Notice"}, Facts: recipe.Facts,
		Contact: story.Contact{Phones: []string{"0"}, Emails: []string{"@"}},
		Recipes: []Recipe{{Recipe: recipe}}, Links: []LinkGroup{{Links: links}},
		Topics: links, Breadcrumbs: links, Organisations: links, Translations: links,
		Parts: []Part{part}, Part: &part, Previous: &part, Next: &part,
		PrintURL: "/",
	}}
}
