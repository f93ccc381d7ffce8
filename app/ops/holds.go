package ops

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/processor/rules"
)

// Holds sums up the harmful changes that have not been made.
type Holds struct {
	// Held counts the changes that wait for the brake's decision or for an operator. HeldByHarm splits the count by harm.
	Held       int                `json:"held"`
	HeldByHarm map[rules.Harm]int `json:"heldByHarm"`
	// Dismissed counts the changes that an operator has refused.
	Dismissed int `json:"dismissed"`
	// Brake says why changes wait for an operator, where any do.
	Brake string `json:"brake,omitempty"`
	// List names the changes that are held now, for a confirmation or a dismissal. Listed counts them.
	List   string `json:"list,omitempty"`
	Listed int    `json:"listed"`

	// weighing has the passes whose changes the brake has yet to weigh.
	weighing map[queue.Kind]bool
}

func (o *Ops) holds(ctx context.Context) (Holds, error) {
	groups, err := o.Store.HoldGroups(ctx)
	h := Holds{HeldByHarm: map[rules.Harm]int{}, weighing: map[queue.Kind]bool{}}
	var list int64
	var reasons []string
	for _, group := range groups {
		if group.Status == store.Dismissed {
			h.Dismissed += group.Count
			continue
		}
		h.Held += group.Count
		h.HeldByHarm[group.Harm] += group.Count
		h.Listed += group.Listed
		list = max(list, group.List)
		if group.Status == store.Waiting {
			h.weighing[group.Finder.Name] = true
		} else if !slices.Contains(reasons, group.Why) {
			reasons = append(reasons, group.Why)
		}
	}
	h.Brake = strings.Join(reasons, "; and ")
	h.List = listName(list)
	return h, err
}

// listName formats a list's number for operators. It returns "" for 0, the number of a hold that is on no list yet.
func listName(number int64) string {
	if number == 0 {
		return ""
	}
	return strconv.FormatInt(number, 36)
}

func parseListName(name string) (int64, error) {
	number, err := strconv.ParseInt(strings.TrimSpace(name), 36, 64)
	if err != nil || number <= 0 {
		return 0, web.Errorf(http.StatusBadRequest, "list is %.80q, which is not the name that GET /admin/audit gives", name)
	}
	return number, nil
}

// HeldChange is a hold as operators see it.
type HeldChange struct {
	store.Finding
	Harm    rules.Harm       `json:"harm"`
	Status  store.HoldStatus `json:"status"`
	FoundBy string           `json:"foundBy"`
	// List names the first list that has the change. Every later list has it too.
	List string `json:"list,omitempty"`
}

// IsOn reports whether a list has the change.
func (c HeldChange) IsOn(list string) bool {
	first, err := parseListName(c.List)
	asked, _ := parseListName(list) // No change is on a list without a name.
	return err == nil && first <= asked
}

func (o *Ops) heldChanges(ctx context.Context, after model.UUID) ([]HeldChange, error) {
	holds, err := o.Store.Holds(ctx, after, ListLimit)
	changes := make([]HeldChange, len(holds))
	for i, h := range holds {
		changes[i] = HeldChange{
			Finding: store.Finding{UUID: h.UUID, Found: h.Since, Verdict: "held", Detail: h.Detail},
			Harm:    h.Harm, Status: h.Status, FoundBy: h.Finder.String(), List: listName(h.List),
		}
	}
	return changes, err
}

// chooseList returns the number of a named list. No name means every hold, which is refused while a running pass may add more.
func (o *Ops) chooseList(ctx context.Context, name string) (int64, error) {
	if strings.TrimSpace(name) != "" {
		return o.knownList(ctx, name)
	}
	repairing, err := o.isRepairing(ctx)
	if err != nil {
		return 0, err
	}
	reindex, err := o.Store.ReindexProgress(ctx)
	if err != nil {
		return 0, err
	}
	if repairing || reindex.Running {
		return 0, web.Errorf(http.StatusConflict,
			`a pass is running, so more may be held than you have seen; give the "list" of the GET /admin/audit that you have read`)
	}
	return store.EveryHold, nil
}

// knownList parses a list's name. It refuses a list that does not exist yet, which would include changes that nobody has seen.
func (o *Ops) knownList(ctx context.Context, name string) (int64, error) {
	number, err := parseListName(name)
	if err != nil {
		return 0, err
	}
	known, err := o.Store.HasList(ctx, number)
	if err == nil && !known {
		err = web.Errorf(http.StatusConflict, "there has been no list %.80q; GET /admin/audit names the present one", name)
	}
	return number, err
}

// describeHold returns a sentence about a hold, for an Explanation's summary.
func describeHold(h *store.Hold) string {
	change := map[rules.Harm]string{
		rules.Removal: "Its removal", rules.Exposure: "Letting it out", rules.Degradation: "Its next message",
	}[h.Harm]
	found := fmt.Sprintf("%s found that %s", h.Finder, h.Detail)
	switch h.Status {
	case store.Waiting:
		return fmt.Sprintf("%s waits for the brake: %s.", change, found)
	case store.Dismissed:
		return fmt.Sprintf("%s was dismissed by an operator: %s.", change, found)
	}
	return fmt.Sprintf("%s is held for an operator, since %s: %s.", change, h.Why, found)
}

// holdAsWork presents a hold as an entry in a document's list of pending work.
func holdAsWork(h *store.Hold) Work {
	due := h.Due
	if due.Before(h.Since) {
		due = time.Now().UTC()
	}
	return Work{
		UUID: h.UUID, Kind: "held", Since: h.Since, Due: due, TransactionID: h.TransactionID, Cause: string(h.Finder.Name), Error: h.Detail,
	}
}
