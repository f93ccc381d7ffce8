package pages

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/microcosm-cc/bluemonday"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"post-publication-combiner/internal/schemas"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

const (
	// maxBytes bounds a document's content, and all its pages together.
	maxBytes = 8 << 20
	// maxParts bounds the table of contents that each part repeats.
	maxParts = 200
	// viewRevision is raised with any change to this package's code that stored pages should show.
	viewRevision = 1
)

//go:embed page.schema.json
var pageSchema string

// renderer turns messages into valid pages. It needs no database.
type renderer struct {
	presenters map[string]*template.Template
	builtIn    *jsonschema.Schema
	schemas    schemas.Set
	sanitiser  *bluemonday.Policy
	frame      site.Frame
	// fingerprint covers everything but the message that decides what a page is.
	fingerprint int64
}

func newRenderer(presentersDir, schemasDir string, frame site.Frame) (*renderer, error) {
	r := &renderer{sanitiser: newSanitiser(), frame: frame}
	files, err := readTemplates(presentersDir)
	if err == nil {
		r.presenters, err = compile(files)
	}
	if err != nil {
		return nil, fmt.Errorf("PRESENTERS_DIR: %w", err)
	}
	r.schemas, err = schemas.Load(schemasDir, "frontend")
	if err == nil {
		r.builtIn, err = compileBuiltInSchema()
	}
	if err != nil {
		return nil, err
	}

	inputs := [][]byte{fmt.Append(nil, viewRevision, frame.Search, pageSchema)}
	for _, f := range files {
		inputs = append(inputs, []byte(f.name), []byte(f.text))
	}
	if len(r.schemas) > 0 {
		entries, _ := os.ReadDir(filepath.Join(schemasDir, "frontend")) // They have just been loaded.
		for _, entry := range entries {
			text, _ := os.ReadFile(filepath.Join(schemasDir, "frontend", entry.Name())) // A folder has none.
			inputs = append(inputs, []byte(entry.Name()), text)
		}
	}
	r.fingerprint = int64(model.DigestOf(inputs...))
	return r, nil
}

func compileBuiltInSchema() (*jsonschema.Schema, error) {
	const address = "urn:page"
	compiler := jsonschema.NewCompiler()
	schema, err := jsonschema.UnmarshalJSON(strings.NewReader(pageSchema))
	if err == nil {
		err = compiler.AddResource(address, schema)
	}
	if err != nil {
		return nil, err
	}
	return compiler.Compile(address)
}

func (r *renderer) validate(contentType string, encoded []byte) error {
	if err := schemas.Validate(r.builtIn, encoded); err != nil {
		return fmt.Errorf("it is not a valid page: %w", err)
	}
	if err := r.schemas.Validate(contentType, encoded); err != nil {
		return fmt.Errorf("it fails the frontend schema of %s: %w", contentType, err)
	}
	return nil
}

// render returns a live document's main page and then its parts, or none. Beside pages, the error lists their flaws.
func (r *renderer) render(message *model.Message) ([]page, error) {
	if len(message.Content.Raw) > maxBytes {
		return nil, fmt.Errorf("the content is larger than %d MiB", maxBytes>>20)
	}
	view, err := r.view(message)
	if err != nil {
		return nil, err
	}
	figures, err := json.Marshal(analytics{view.Type, view.Section, view.Tags, isoDate(view.Published), isoDate(view.Modified)}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	presenter := cmp.Or(r.presenters[strings.ToLower(view.Type)], r.presenters[defaultPresenter])
	var pages []page
	out := site.LimitedBuilder{Left: maxBytes}
	for p, view := range view.pages() {
		out.Reset()
		err := presenter.Execute(&out, view)
		if out.Left < 0 {
			return nil, errTooLarge
		}
		p.HTML = strings.TrimSpace(out.String())
		p.Analytics = figures
		encoded, encodeErr := p.encode()
		if err := cmp.Or(err, encodeErr, r.validate(p.Type, encoded)); err != nil {
			return nil, fmt.Errorf("the page %s: %w", p.BasePath, err)
		}
		pages = append(pages, p)
	}
	if len(view.flaws) > 0 {
		return pages, errors.New(strings.Join(slices.Compact(view.flaws), "; "))
	}
	return pages, nil
}

var errTooLarge = errors.New("the document's pages are larger than 8 MiB together")
