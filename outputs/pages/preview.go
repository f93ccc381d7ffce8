package pages

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/clients"
	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/outputs/site"
)

const (
	// previewPrefix comes before the route of a page, for the page that a draft would have.
	previewPrefix = "/preview"
	// previewTimeout bounds the wait for a drafts service, and for the draft's dependencies.
	previewTimeout = 10 * time.Second
	// maxSlugSegments is how far above a path a preview looks for the guide that has a part there.
	maxSlugSegments = 3
)

// Inspect implements output.Inspector.
func (o *Output) Inspect(ctx context.Context, message *model.Message, memory *budget.Lease) []string {
	s := story.Preview(message)
	if !s.IsOnSite() {
		return nil
	}
	made, err := o.renderer.render(ctx, s, memory)
	if err != nil {
		return []string{"it has no page: " + err.Error()}
	}
	return made.warnings
}

// servePreview renders a draft for each request, and stores nothing.
func (o *Output) servePreview(w http.ResponseWriter, r *http.Request) error {
	asked, err := model.CleanPath("/" + web.Param(r, "*"))
	if err != nil {
		return errNoPreview
	}
	source, err := o.draftsFor(r.URL.Query().Get("edition"))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), previewTimeout)
	defer cancel()
	caller := clients.Caller{TransactionID: model.NewTransactionID(), FailsFast: true, Memory: o.env.Budget.Lease(budget.Request)}
	defer caller.Memory.Release()
	found, err := o.findDraft(ctx, caller, source, asked)
	if err != nil {
		return web.Errorf(http.StatusBadGateway, "the draft cannot be read: %v", err)
	}
	if found.document == nil {
		return o.leadToLivePage(w, r, asked)
	}
	message, err := o.env.Combine(ctx, caller, found.id, found.document)
	if err != nil {
		return web.Errorf(http.StatusBadGateway, "the draft's dependencies cannot be read: %v", err)
	}
	s := story.Preview(message)
	made, err := o.renderer.preview(ctx, s, caller.Memory, func(of listing) ([]listed, error) { return o.listLinks(ctx, of) })
	if err != nil {
		return web.Errorf(http.StatusUnprocessableEntity, "%v", err)
	}
	at := slices.IndexFunc(made.pages, func(p page) bool { return p.BasePath == path.Join(s.Path, strings.TrimPrefix(asked, found.path)) })
	if at < 0 {
		return o.leadToLivePage(w, r, asked)
	}
	shown := made.pages[at]
	shown.HTML = withPreviewLinks(shown.HTML, made.pages, found.path, r.URL.Query().Get("edition"))
	shown.HTML = withBanner(shown.HTML, o.bannerOf(s, made.warnings))
	body, err := shown.framed(o.renderer.frame, site.Page{NoIndex: true})
	if err != nil {
		return err
	}
	return o.renderer.frame.ServeHTML(w, r, web.CacheNever, body)
}

var errNoPreview = web.Errorf(http.StatusNotFound, "there is no draft and no scheduled edition at this address")

func (o *Output) draftsFor(edition string) (output.Drafts, error) {
	source := o.env.Drafts
	switch strings.ToLower(strings.TrimSpace(edition)) {
	case "", "draft":
	case "scheduled":
		source = o.env.Scheduled
	default:
		return nil, web.Errorf(http.StatusBadRequest, "edition is %.40q, and can be draft or scheduled", edition)
	}
	if source == nil {
		return nil, web.Errorf(http.StatusNotFound, "previews need CONTENT_STORE=builtin, or for drafts DRAFT_CONTENT_URL")
	}
	return source, nil
}

// foundDraft is the result of findDraft. document is nil if there is no draft, and path is the path that the draft was found by.
type foundDraft struct {
	id       model.UUID
	document *model.Document
	path     string
}

// findDraft takes the draft of the first document that goes by a path, or else by one of the paths above it.
func (o *Output) findDraft(ctx context.Context, caller clients.Caller, source output.Drafts, asked string) (foundDraft, error) {
	paths := []string{asked}
	for above := asked; above != "/" && len(paths) <= maxSlugSegments; paths = append(paths, above) {
		above = path.Dir(above)
	}
	for _, own := range paths {
		claims, err := o.env.Store.Claims(ctx, own)
		if err != nil {
			return foundDraft{}, err
		}
		for _, claim := range claims[0] {
			if claim.Former && !claims[0][0].Former { // The path is another document's now.
				break
			}
			document, err := source.Get(ctx, caller, claim.UUID)
			if document != nil || err != nil {
				return foundDraft{claim.UUID, document, own}, err
			}
		}
	}
	return foundDraft{}, nil
}

// leadToLivePage keeps a link to a preview working once its draft has been published.
func (o *Output) leadToLivePage(w http.ResponseWriter, r *http.Request, asked string) error {
	h, err := o.lookUp(r.Context(), asked, "")
	if err != nil {
		return err
	}
	if !h.live() && h.location == "" {
		return errNoPreview
	}
	http.Redirect(w, r, markup.PageURL(asked), http.StatusFound) //nolint:gosec // The address is below /pages.
	return nil
}

// withPreviewLinks leads the links between a document's own pages to their previews, below the path that the draft was found by.
func withPreviewLinks(text string, own []page, foundBy, edition string) string {
	query := ""
	if strings.EqualFold(strings.TrimSpace(edition), "scheduled") {
		query = "?edition=scheduled"
	}
	var pairs []string
	for _, p := range own {
		public, previewed := markup.PageURL(p.BasePath), previewPrefix+markup.PageURL(path.Join(foundBy, p.slug))+query
		pairs = append(pairs, ` href="`+html.EscapeString(public)+`"`, ` href="`+html.EscapeString(previewed)+`"`)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// bannerOf tells an editor that the page is not public, and what is wrong with it.
func (o *Output) bannerOf(s *story.Story, warnings []string) string {
	status := "A draft. Readers do not see it."
	if until := story.Release(s.Message.Content, time.Now()).Until; !until.IsZero() {
		status = "Scheduled for " + until.Format("2 January 2006, 15:04 (UTC-07:00)") + ". Readers do not see it until then."
	}
	if s.Paid && !o.env.WholePaidContent {
		status += " They will see only its headline, standfirst and picture, since it is paid for."
	}
	var banner strings.Builder
	banner.WriteString(`<aside class="column" lang="en" dir="ltr" aria-label="Preview"><div class="callout">`)
	fmt.Fprintf(&banner, "<p><strong>Preview.</strong> %s</p>", status)
	for _, warning := range warnings {
		fmt.Fprintf(&banner, "<p>Problem: %s.</p>", html.EscapeString(warning))
	}
	return banner.String() + "</div></aside>"
}

// withBanner puts a banner before a page, unless its presenter has written a whole HTML document.
func withBanner(text, banner string) string {
	if wholeDocument.MatchString(strings.TrimPrefix(text, "\uFEFF")) {
		return text
	}
	return banner + text
}

// preview renders a story that is not stored, and fills in its lists. Its error says why the story has no page.
func (r *renderer) preview(
	ctx context.Context, s *story.Story, memory *budget.Lease, lists func(listing) ([]listed, error),
) (rendered, error) {
	if !s.IsPublic() {
		return rendered{}, fmt.Errorf("the document has no page, since %s", s.Hold.Reason)
	}
	if s.OffSite {
		return rendered{}, fmt.Errorf("the document has no page, since it is not on the channel %q", "open")
	}
	made, err := r.render(ctx, s, memory)
	if err != nil {
		return made, err
	}
	if len(made.pages) == 0 {
		answer := strings.TrimSpace(fmt.Sprint(made.claims[0].status, " ", made.claims[0].location))
		return made, fmt.Errorf("the document has no page: %s answers %s", s.Path, answer)
	}
	for i := range made.pages {
		if err := r.fillLists(&made.pages[i], lists); err != nil {
			return made, err
		}
	}
	return made, nil
}
