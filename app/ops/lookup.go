package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
)

// Claimants lists the documents that a name may mean. The name may also be a page's URL, with a query or a fragment. If a live document has
// the name now, deleted documents and former owners of the name are left out.
func (o *Ops) Claimants(ctx context.Context, name string) ([]model.UUID, error) {
	stored, err := o.storedAt(ctx, name)
	if err != nil {
		return nil, err
	}
	if stored != "" {
		return []model.UUID{stored}, nil
	}
	claims, err := o.Store.Claims(ctx, addresses(name)...)
	if err != nil {
		return nil, err
	}
	first := slices.IndexFunc(claims, func(claimants []store.Claim) bool { return len(claimants) > 0 })
	if first < 0 {
		return o.Outputs.Owners(ctx, addresses(name))
	}
	var ids []model.UUID
	for _, claim := range claims[first] {
		if best := claims[first][0]; claim.Former == best.Former && claim.Deleted == best.Deleted {
			ids = append(ids, claim.UUID)
		}
	}
	return ids, nil
}

// addresses lists the names that a pasted text may stand for, the most literal first.
func addresses(text string) []string {
	names := []string{text}
	address, _, _ := strings.Cut(strings.TrimSpace(text), "#")
	address, _, _ = strings.Cut(address, "?")
	if host, _, hasPath := strings.Cut(address, "/"); hasPath && !strings.Contains(address, "://") && strings.ContainsAny(host, ".:") {
		address = "https://" + address
		names = append(names, "http://"+strings.TrimPrefix(address, "https://"))
	}
	names = append(names, address)
	path, err := model.ParsePath(address)
	if err != nil {
		return names
	}
	for _, prefix := range []string{"/api/pages/", "/pages/"} {
		if rest, found := strings.CutPrefix(path, prefix); found {
			names = append(names, "/"+rest)
		}
	}
	return append(names, path)
}

// Resolve finds the document that a name most likely means.
func (o *Ops) Resolve(ctx context.Context, name string) (model.UUID, error) {
	ids, err := o.Claimants(ctx, name)
	if err != nil {
		return "", err
	}
	if len(ids) == 0 {
		return "", fmt.Errorf("%w: %.200q", store.ErrUnknownName, name)
	}
	return ids[0], nil
}

// ResolveOne is Resolve for requests that change a document. It refuses a name that several documents share.
func (o *Ops) ResolveOne(ctx context.Context, name string) (model.UUID, error) {
	ids, err := o.Claimants(ctx, name)
	if err != nil || len(ids) < 2 {
		return o.Resolve(ctx, name)
	}
	titled, err := o.Titles(ctx, ids[:min(len(ids), 10)]...)
	if err != nil {
		return "", err
	}
	choices := make([]string, len(titled))
	for i, document := range titled {
		choices[i] = fmt.Sprintf("%s (%s, %s)", document.UUID, document.Title, document.State)
	}
	return "", web.Errorf(http.StatusConflict, "%d documents go by %.200q; choose one by its UUID: %s", len(ids), name,
		strings.Join(choices, "; "))
}

// Found is the documents that a name or a transaction id leads to.
type Found struct {
	Documents []Titled `json:"documents"`
	// ByTransaction is set if the query matched a transaction id in the documents' recent history.
	ByTransaction bool `json:"byTransaction"`
	// DeadLetters are searched only if no document was found. KafkaError says why the search of Kafka is incomplete.
	DeadLetters []store.LetterNote `json:"deadLetters"`
	KafkaError  string             `json:"kafkaError,omitempty"`
}

// Find returns the documents that have a name, or whose recent history has a transaction id.
func (o *Ops) Find(ctx context.Context, query string) (found Found, err error) {
	query = strings.TrimSpace(model.OneLine(strings.ToValidUTF8(query, "")))
	ids, err := o.Claimants(ctx, query)
	if err != nil || query == "" {
		return found, err
	}
	rows, err := o.Store.Load(ctx, ids...)
	if err != nil {
		return found, err
	}
	// Any UUID resolves, and some publishers' transaction ids are one or end in one.
	if len(rows) == 0 || rows[0].Revision == 0 {
		byTransaction, err := o.Store.ByTransaction(ctx, query, ListLimit)
		if err != nil {
			return found, err
		}
		if len(byTransaction) > 0 {
			ids, found.ByTransaction = byTransaction, true
		}
	}
	if len(ids) == 0 {
		ids = o.findInKafka(ctx, query, &found)
	}
	found.Documents, err = o.Titles(ctx, ids[:min(len(ids), ListLimit)]...)
	return found, err
}

// spellingsOf lists everything that a pasted text may stand for.
func spellingsOf(query string) []string {
	spellings := []string{query}
	if id, isUUID := model.ParseUUID(query); isUUID {
		spellings = append(spellings, string(id))
	}
	for _, address := range addresses(query) {
		spellings = append(spellings, model.Spellings(address)...)
	}
	return spellings
}

// findInKafka looks for a name or a transaction id that the database knows nothing of. It returns the documents of the events that wait,
// and adds the dead letters to found.
func (o *Ops) findInKafka(ctx context.Context, query string, found *Found) []model.UUID {
	spellings := spellingsOf(query)
	isAsked := func(name string) bool { return slices.Contains(spellings, name) }
	bounded, cancel := context.WithTimeout(ctx, PartTimeout)
	defer cancel()
	var lettersErr error
	var letters sync.WaitGroup
	letters.Go(func() { found.DeadLetters, lettersErr = o.Intake.LettersAbout(bounded, spellings, ListLimit) })
	ids, err := o.Intake.Awaited(bounded, func(event *model.Event) bool {
		named := event.Payload != nil && slices.ContainsFunc(story.Names(event.Payload, event.UUID), isAsked)
		return named || event.Headers.Get(model.HeaderRequestID) == query
	}, ListLimit)
	letters.Wait()
	found.KafkaError = o.whyUnsearched(ctx, cmp.Or(err, lettersErr))
	return ids
}

// whyUnsearched explains why a search of Kafka failed. It returns "" if failure is nil.
func (o *Ops) whyUnsearched(ctx context.Context, failure error) string {
	if failure == nil {
		return ""
	}
	cause := failure.Error()
	if errors.Is(failure, context.DeadlineExceeded) {
		cause = fmt.Sprintf("the search took more than %v", PartTimeout)
	}
	return cmp.Or(o.whyEventsWait(ctx), cause)
}

// Titled is a document as a list shows it.
type Titled struct {
	UUID model.UUID `json:"uuid"`
	// Title is the document's most readable name if the document has no title, or has been removed.
	Title string `json:"title"`
	State string `json:"state"`
}

// Titles describes documents, in the order given.
func (o *Ops) Titles(ctx context.Context, ids ...model.UUID) ([]Titled, error) {
	rows, err := o.Store.Load(ctx, ids...)
	if err != nil {
		return nil, err
	}
	titled := make([]Titled, len(rows))
	for i, row := range rows {
		titled[i] = Titled{UUID: row.UUID, Title: row.Allowed.Title}
		titled[i].State, _ = row.Describe()
		if titled[i].Title != "" {
			continue
		}
		names, err := o.Store.Names(ctx, row.UUID)
		if err != nil {
			return nil, err
		}
		titled[i].Title = label(row.UUID, names)
	}
	return titled, nil
}

// TitleMap maps documents to their titles. It lacks the documents that have neither a title nor a name.
type TitleMap map[model.UUID]string

// TitleMap looks up the titles of documents.
func (o *Ops) TitleMap(ctx context.Context, ids []model.UUID) (TitleMap, error) {
	titled, err := o.Titles(ctx, ids...)
	titles := TitleMap{}
	for _, document := range titled {
		if document.Title != string(document.UUID) {
			titles[document.UUID] = document.Title
		}
	}
	return titles, err
}

// label returns a document's most readable name: a path, else any name that does not contain the UUID, else the UUID.
func label(id model.UUID, names []string) string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.Contains(name, string(id)) })
	if i := slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, "/") }); i >= 0 {
		return names[i]
	}
	return append(names, string(id))[0]
}
