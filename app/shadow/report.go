package shadow

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// Report is the outcome of a run.
type Report struct {
	// Same counts the pairs that agree, and Skipped the events for which neither service sent anything.
	Same         int       `json:"same"`
	Skipped      int       `json:"skipped"`
	Different    []Finding `json:"different"`
	OnlyOriginal []Finding `json:"onlyOriginal"`
	OnlyOurs     []Finding `json:"onlyOurs"`
	Unexplained  int       `json:"unexplained"`
	// Warnings says what else would go wrong in a takeover. A warning does not fail the run.
	Warnings []string `json:"warnings,omitempty"`
}

// Finding is a pair that differs, or a message without a partner.
type Finding struct {
	UUID      model.UUID `json:"uuid"`
	RequestID string     `json:"requestId"`
	// Patch leads from the original's message to ours.
	Patch jsontext.Value `json:"patch,omitempty"`
	// Verdict is this service's verdict, if it would not send the message.
	Verdict string `json:"verdict,omitempty"`
	Cause   string `json:"cause"`
	// Explained is set where the cause is a known difference between the services, or the run's own timing.
	Explained bool `json:"explained"`
}

func (r *Report) list(into *[]Finding, k key, finding Finding) {
	finding.UUID, finding.RequestID = k.id, k.requestID
	*into = append(*into, finding)
	if !finding.Explained {
		r.Unexplained++
	}
}

// report returns the findings about the events that were written up to end.
func (p *Pairs) report(end time.Time) (*Report, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	keys := slices.SortedFunc(maps.Keys(p.entries), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.requestID, b.requestID))
	})
	p.pairLeftovers(keys)
	r := new(Report)
	for _, k := range keys {
		e := p.entries[k]
		for _, s := range e.waiting[ours] {
			r.list(&r.OnlyOurs, k, onlyOurs(e, s))
		}
		for _, s := range e.waiting[theirs] {
			if outside := e.events == 0 && (s.written.After(end) || p.earlier[k.requestID]); !outside {
				r.list(&r.OnlyOriginal, k, p.onlyOriginal(k, e))
			}
		}
		if e.verdict != "" && len(e.waiting[theirs]) == 0 {
			r.Skipped++
		}
	}
	for _, d := range p.changed {
		r.list(&r.Different, d.key, p.different(d))
	}
	r.Same = p.same
	return r, p.failure
}

// pairLeftovers pairs the messages that add could not: messages that differ in their contentUri, and the messages of an event without a
// request id, for which each service has made up its own.
func (p *Pairs) pairLeftovers(keys []key) {
	orphans := map[model.UUID][]*entry{}
	for _, k := range keys {
		if e := p.entries[k]; e.events == 0 && !p.paired[k.digest()] {
			orphans[k.id] = append(orphans[k.id], e)
		}
	}
	for _, k := range keys {
		e, partners := p.entries[k], []*entry{p.entries[k]}
		if e.lacksRequestID {
			partners = append(partners, orphans[k.id]...)
		}
		for _, partner := range partners {
			for len(e.waiting[ours]) > 0 && len(partner.waiting[theirs]) > 0 {
				own, other := e.waiting[ours][0], partner.waiting[theirs][0]
				e.waiting[ours], partner.waiting[theirs] = e.waiting[ours][1:], partner.waiting[theirs][1:]
				p.compare(k, e, [2][]byte{ours: p.take(own), theirs: p.take(other)}, own.withdrawn)
			}
		}
	}
}

const withdrawal = "we withdraw an earlier revision, which the original leaves public"

func onlyOurs(e *entry, s unpaired) Finding {
	switch {
	case s.withdrawn:
		return Finding{Cause: withdrawal, Explained: true}
	case s.contentless:
		return Finding{Cause: "annotations for a document that the store does not have, which the original skips", Explained: true}
	case e.emptyPayload:
		return Finding{Cause: "an event with a null or empty payload, which the original drops", Explained: true}
	}
	return Finding{Cause: "the original sent nothing"}
}

func (p *Pairs) onlyOriginal(k key, e *entry) Finding {
	switch {
	case e.verdict != "":
		// The original applies the other filters too, so a difference in those is one of settings.
		onlyOurReasons := []rules.Reason{rules.ReasonDeleted, rules.ReasonNothing, rules.ReasonSchema, rules.ReasonRelease}
		known := slices.Contains(onlyOurReasons, e.reason)
		return Finding{Verdict: e.verdict, Cause: fmt.Sprintf("we would not send it (%s)", e.reason), Explained: known}
	case e.open > 0:
		return Finding{Verdict: "wait: upstream has not answered", Cause: "we had no verdict by the end"}
	case p.paired[k.digest()]:
		return Finding{Cause: "the original sent it more than once", Explained: true}
	}
	return Finding{Cause: "no event has its request id"}
}

func (p *Pairs) different(d difference) Finding {
	finding := Finding{Patch: d.patch, Cause: strings.Join(d.members, ", ") + " differs"}
	onlyInternalDiffers := !slices.ContainsFunc(d.members, func(member string) bool {
		return member != "internalContent" && member != "metadata"
	})
	switch {
	case d.withdrawn:
		finding.Cause, finding.Explained = withdrawal, true
	case p.latest[d.id].After(d.written) && (d.revised || onlyInternalDiffers):
		finding.Cause, finding.Explained = "a later event changed the document between the two services' reads", true
	}
	return finding
}

// examples is how many documents are printed for each cause.
const examples = 5

// Print groups the findings by their cause.
func (r *Report) Print(out io.Writer) {
	fmt.Fprintf(out, "%d messages are the same, and %d events are skipped by both.\n", r.Same, r.Skipped)
	printByCause(out, "Different", r.Different)
	printByCause(out, "Only the original's", r.OnlyOriginal)
	printByCause(out, "Only ours", r.OnlyOurs)
	for _, warning := range r.Warnings {
		fmt.Fprintf(out, "\nWarning: %s\n", model.OneLine(warning))
	}
}

func printByCause(out io.Writer, heading string, findings []Finding) {
	byCause := map[string][]Finding{}
	for _, finding := range findings {
		byCause[finding.Cause] = append(byCause[finding.Cause], finding)
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		group, standing := byCause[cause], "UNEXPLAINED"
		if group[0].Explained {
			standing = "explained"
		}
		fmt.Fprintf(out, "\n%s, %d: %s (%s)\n", heading, len(group), model.OneLine(cause), standing)
		for _, finding := range group[:min(len(group), examples)] {
			line := fmt.Sprintf("  %s  %s  %s%.300s", finding.UUID, finding.RequestID, finding.Verdict, []byte(finding.Patch))
			fmt.Fprintln(out, model.OneLine(line))
		}
	}
}
