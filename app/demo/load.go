package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/clients/content"
	"post-publication-combiner/clients/content/files"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story/markup"
	"post-publication-combiner/outputs/output"
)

// listed is how many of the user's documents are described one by one.
const listed = 300

// newestFront configures the home page for the user's own documents.
const newestFront = `{"fronts": {"home": {"webTitle": "Front page", "collections": ["newest"]}},
	"collections": {"newest": {"displayName": "Newest", "type": "fixed/large/slow-XIV",
		"backfill": {"type": "capi", "query": "search?order-by=newest&page-size=14"}}}}`

// load publishes the user's files, and says what became of each document.
func (d *demo) load(ctx context.Context, path string) error {
	var documents []content.Placed
	var passedOver []string
	publisher := files.Publisher{
		Input: d.in,
		Post: func(ctx context.Context, body io.Reader) (receipt content.Receipt, err error) {
			answer, err := d.api.stream(ctx, http.MethodPost, "/admin/content", body)
			if err == nil {
				err = json.Unmarshal(answer, &receipt)
			}
			return receipt, err
		},
		Stored: func(placed []content.Placed) { documents = append(documents, placed...) },
		PassedOver: func(file string, why error) {
			passedOver = append(passedOver, model.OneLine(fmt.Sprintf("  %s: %v", file, why)))
		},
	}
	d.ticker.say("Each line is a combined message: trigger, type, title, and what was combined.")
	if err := publisher.Publish(ctx, path); err != nil {
		return err
	}
	if _, err := d.api.call(ctx, http.MethodPut, "/admin/fronts/config", []byte(newestFront)); err != nil {
		return err
	}
	if err := d.settle(ctx); err != nil {
		return err
	}
	if len(passedOver) > 0 {
		d.ticker.say("Passed over\n" + strings.Join(passedOver, "\n"))
	}
	if len(documents) == 0 {
		return errors.New("there is no document to show")
	}
	return d.list(ctx, documents)
}

func (d *demo) list(ctx context.Context, documents []content.Placed) error {
	lines := []string{"Your documents"}
	for _, document := range documents[:min(len(documents), listed)] {
		e, err := get[ops.Explanation](ctx, d.api, "/admin/documents/"+string(document.UUID))
		if err != nil {
			return err
		}
		lines = append(lines, d.describe(document, e)...)
	}
	if len(documents) > listed {
		lines = append(lines, fmt.Sprintf("  and %d more", len(documents)-listed))
	}
	for i, line := range lines {
		lines[i] = model.OneLine(line)
	}
	d.ticker.say(strings.Join(lines, "\n"))
	return nil
}

func (d *demo) describe(document content.Placed, e ops.Explanation) []string {
	if document.State == content.Draft || document.State == content.Scheduled {
		return []string{
			"  " + cmp.Or(document.Title, "Untitled"),
			"    Preview  " + d.api.url + "/preview" + markup.PageURL(document.Path) + "?edition=" + string(document.State),
			"    State    " + document.Status(),
		}
	}
	if document.State == content.Ignored {
		return []string{"  " + document.Path, "    No page  It was ignored: " + strings.Join(document.Notes, "; ")}
	}
	if e.State != "published" {
		return []string{"  " + cmp.Or(document.Path, document.Status()), "    No page  " + e.Summary}
	}
	lines := []string{
		"  " + cmp.Or(e.Title, "Untitled"),
		"    Page     " + d.api.url + markup.PageURL(document.Path),
		"    Message  " + d.api.url + "/console/documents/" + string(e.UUID) + "/message",
	}
	if e.Title == "" {
		lines = append(lines, "    Note     It has no title. A list or a set of pictures is shown in the pages that refer to it")
	}
	pages := slices.IndexFunc(e.Outputs, func(s output.State) bool { return s.Output == "pages" })
	if pages >= 0 && e.Outputs[pages].Problem != "" {
		lines = append(lines, "    Problem  "+e.Outputs[pages].Problem)
	}
	return lines
}
