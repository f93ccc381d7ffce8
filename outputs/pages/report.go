package pages

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

// report says what is wrong with the document's last message, and which of its paths is another's.
// Locking the report has emptied it.
func (d *document) report() error {
	var path string
	taken, err := d.q.Row(`SELECT path FROM page_claims AS own WHERE uuid = $1 AND status = 200
		AND uuid <> (SELECT uuid FROM page_claims WHERE path = own.path ORDER BY precedence, id LIMIT 1) ORDER BY path LIMIT 1`, string(d.id)).Scan(&path)
	problem := d.problem
	if taken {
		problem = strings.TrimSuffix(fmt.Sprintf("the path %s belongs to another document, which claimed it first; %s", path, problem), "; ")
	}
	if err != nil || problem == "" {
		return err
	}
	return output.Report(d.q, name, d.id, problem)
}

// markRivals notes whose report may change as the document takes or leaves some paths: at each, the first of the others.
func (d *document) markRivals(paths []string) error {
	for _, path := range paths {
		if _, err := d.q.Exec(`INSERT INTO page_rivals (uuid) SELECT uuid FROM (
			SELECT uuid, status FROM page_claims WHERE path = $1 AND uuid <> $2 ORDER BY precedence, id LIMIT 1
		) AS rival WHERE status = 200`, path, string(d.id)); err != nil {
			return err
		}
	}
	return nil
}

// reportRival reports afresh on one marked document. A mark that is not committed yet stays for another turn.
func (o *Output) reportRival(ctx context.Context) (more bool, err error) {
	var id model.UUID
	if found, err := o.env.DB.Read(ctx).Row(`SELECT uuid FROM page_rivals LIMIT 1`).Scan(&id); !found {
		return false, err
	}
	return true, o.amend(ctx, id, func(d *document) error {
		_, err := d.q.Exec(`DELETE FROM page_rivals WHERE uuid = $1`, string(id))
		return err
	})
}

// Explain lists the document's paths.
func (o *Output) Explain(ctx context.Context, id model.UUID) (string, error) {
	const most = 10
	q := o.env.DB.Read(ctx)
	claims, err := claimsOf(q, id)
	if err != nil {
		return "", err
	}
	var states []string
	for _, c := range claims[:min(len(claims), most)] {
		first, err := holder(q, c.path)
		if err != nil {
			return "", err
		}
		switch address := site.PageURL(c.path); {
		case c.live() && first == id:
			states = append(states, address+" is served")
		case c.live():
			states = append(states, address+" is taken by "+string(first))
		case first != "":
			states = append(states, address+" is now another document's")
		case c.status == http.StatusGone:
			states = append(states, address+" is gone")
		default:
			states = append(states, address+" has moved")
		}
	}
	if len(claims) > most {
		states = append(states, fmt.Sprint(len(claims)-most, " more paths"))
	}
	return cmp.Or(strings.Join(states, "; "), "no page"), nil
}
