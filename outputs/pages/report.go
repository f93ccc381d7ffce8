package pages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/outputs/site"
)

// reportKind is the job that renews the report of a document, keyed by UUID, which may have gained or lost a path to another document.
const reportKind queue.Kind = "page-report"

// report says what is wrong with the document's last message, and which of its paths is another's.
func (d *document) report() (err error) {
	var lost string
	if !d.unrivalled {
		lost, err = firstLostPath(d.tx, d.id)
	}
	problem := d.problem
	if lost != "" {
		problem = fmt.Sprintf("the path %s belongs to another document, which claimed it first; %s", lost, problem)
		problem = strings.TrimSuffix(problem, "; ")
	}
	if err != nil || problem == "" {
		return err
	}
	return output.Report(d.tx, name, d.id, problem)
}

// queueReports has the first other document at each of some paths reported on again. The jobs are distinct, so
// adding them waits for no lock.
func (d *document) queueReports(paths []string) error {
	for _, path := range paths {
		rival, err := holder(d.tx, path, d.id)
		if err != nil {
			return err
		}
		if rival != "" {
			d.tx.Defer(queue.Add(queue.Job{Kind: reportKind, Key: string(rival), Distinct: true})...)
		}
	}
	return nil
}

func (o *Output) renewReport(ctx context.Context, job *queue.Job) error {
	return o.update(ctx, model.UUID(job.Key), func(*document) error { return nil })
}

// Explain lists the document's paths.
func (o *Output) Explain(ctx context.Context, id model.UUID) (string, error) {
	const most = 10
	q := o.env.DB.Read(ctx)
	claims, err := claimsOf(q, id)
	if err != nil {
		return "", err
	}
	claims = slices.DeleteFunc(claims, func(c claim) bool { return c.slug == printSlug })
	var states []string
	for _, c := range claims[:min(len(claims), most)] {
		first, err := holder(q, c.path, "")
		if err != nil {
			return "", err
		}
		switch address := o.renderer.frame.Public(site.DocumentURL(c.path)); {
		case c.live() && first == id:
			states = append(states, address+" is served")
		case c.live():
			states = append(states, address+" is taken by "+string(first))
		case first != "":
			states = append(states, address+" is now another document's")
		case c.declared && c.location != "":
			states = append(states, address+" redirects to "+c.location)
		case c.location == "":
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
