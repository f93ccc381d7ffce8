package pages

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/schemas"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
	"post-publication-combiner/outputs/site"
)

const (
	// maxBytes bounds a document's content, and all its pages together.
	maxBytes = markup.MaxBytes
	// maxParts bounds the table of contents that each part repeats.
	maxParts = 200
	// unbudgetedBytes is how large a document's pages may be without a share of the memory budget, so that they
	// never wait for a large document.
	unbudgetedBytes = 256 << 10
	// viewRevision is raised with any change to this package's or the story's code that stored pages should show.
	viewRevision = 5
)

//go:embed page.schema.json
var pageSchema string

// renderer turns messages into valid pages. It needs no database.
type renderer struct {
	presenters map[string]*template.Template
	builtIn    *jsonschema.Schema
	schemas    schemas.Set
	frame      site.Frame
	// fingerprint covers everything but the message that decides what a page is.
	fingerprint int64
}

// newRenderer compiles the presenters and the schemas, and works out the renderer's fingerprint.
func newRenderer(presentersDir, schemasDir string, frame site.Frame) (*renderer, error) {
	r := &renderer{frame: frame}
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

	inputs := [][]byte{fmt.Append(nil, viewRevision, frame.Search, frame.WholePaidContent, frame.AllLabels(), pageSchema)}
	for _, f := range files {
		inputs = append(inputs, []byte(f.Name), []byte(f.Text))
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
	return r.validateType(contentType, encoded)
}

func (r *renderer) validateType(contentType string, encoded []byte) error {
	if err := r.schemas.Validate(contentType, encoded); err != nil {
		return fmt.Errorf("it fails the frontend schema of %s: %w", contentType, err)
	}
	return nil
}

// rendered is a document's main page and then its parts, and all that it claims. warnings are problems that did not
// stop the pages from being made.
type rendered struct {
	pages     []page
	claims    []claim
	backlinks backlinks
	warnings  []string
	expires   time.Time
}

var errTooLarge = errors.New("the document's pages are larger than 8 MiB together, or its embeds too many")

// render renders a public story. It grows the lease, which may be nil, by the memory that large pages will take.
func (r *renderer) render(ctx context.Context, s *story.Story, lease *budget.Lease) (made rendered, err error) {
	switch {
	case s.PathError != nil:
		return made, s.PathError
	case !s.IsPage():
		return r.renderStandIn(ctx, s), nil
	case len(s.Content.Raw) > maxBytes:
		return made, fmt.Errorf("the content is larger than %d MiB", maxBytes>>20)
	}
	composed, err := s.Page(ctx)
	switch {
	case err != nil:
		return made, err
	case len(composed.Parts) > maxParts:
		return made, fmt.Errorf("the document has more than %d parts", maxParts)
	case composed.Truncated:
		return made, errTooLarge
	}
	view := r.view(ctx, s, composed)
	if size := view.bytes(); size > unbudgetedBytes {
		if err := lease.Grow(ctx, int64(size)); err != nil {
			return made, err
		}
	}
	made.pages, err = r.present(ctx, cmp.Or(r.presenters[strings.ToLower(view.Type)], r.presenters[defaultPresenter]), view)
	if err != nil {
		return made, err
	}
	for _, p := range made.pages {
		made.claims = append(made.claims, claimOf(p))
	}
	made.claims, made.warnings = withRoutes(s, made.claims)
	made.warnings = append(made.warnings, view.warnings...)
	made.backlinks = backlinksOf(s, composed)
	made.expires = composed.Expires
	return made, nil
}

// renderStandIn never fails, since the page that it stands in for must go. A notice that cannot be made is left out.
func (r *renderer) renderStandIn(ctx context.Context, s *story.Story) (made rendered) {
	var notice *page
	composed, err := s.Page(ctx)
	if err == nil && s.Status == http.StatusGone && composed.Body+composed.Details != "" {
		view := r.view(ctx, s, composed)
		view.Title, view.Standfirst = view.Labels.Of(goneTitle), markup.PlainText(composed.Body)
		view.Date, view.Parts = time.Time{}, nil
		made.pages, _ = r.present(ctx, cmp.Or(r.presenters["gone"], r.presenters[defaultPresenter]), view)
	}
	if len(made.pages) > 0 {
		notice = &made.pages[0]
	}
	made.claims, made.warnings = withRoutes(s, []claim{standInClaim(s, notice)})
	return made
}

// present gives the main page, the parts' pages, and the page with all of them.
func (r *renderer) present(ctx context.Context, presenter *template.Template, view *View) (pages []page, err error) {
	main, err := view.mainPage()
	if err != nil {
		return nil, err
	}
	whole, printable := r.printPage(ctx, presenter, view, main)
	if printable {
		view.PrintURL = markup.PageURL(whole.BasePath)
	}
	out := markup.LimitedBuilder{Left: maxBytes}
	for p, view := range view.pages(main) {
		p, err = r.presentPage(ctx, presenter, view, p, &out)
		if err != nil {
			return nil, err
		}
		pages = append(pages, p)
	}
	if printable {
		pages = append(pages, whole)
	}
	return pages, nil
}

// presentPage gives a page its HTML, for which out must have room left.
func (r *renderer) presentPage(
	ctx context.Context, presenter *template.Template, view *View, p page, out *markup.LimitedBuilder,
) (page, error) {
	out.Reset()
	out.Grow(len(view.Body) + len(view.Details) + 4<<10)
	err := presenter.Execute(out, view)
	if out.Left < 0 {
		return p, errTooLarge
	}
	p.HTML = strings.TrimSpace(out.String())
	if err := cmp.Or(err, ctx.Err(), r.check(p)); err != nil {
		return p, fmt.Errorf("the page %s: %w", p.BasePath, err)
	}
	return p, nil
}

// check validates a rendered page against its type's schema. It skips the built-in schema, which such a page meets by
// construction if it has any HTML.
func (r *renderer) check(p page) error {
	if p.HTML == "" {
		return errors.New("it is not a valid page: its presenter wrote no html")
	} else if r.schemas[strings.ToLower(p.Type)] == nil {
		return nil
	}
	encoded, err := p.encode()
	if err != nil {
		return err
	}
	return r.validateType(p.Type, encoded)
}
