package server

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

// The console knows snapshots only through that output's routes.
const snapshotRoutes = "/admin/snapshots/"

const (
	// contextBytes is how much unchanged text is kept on each side of an edit, and editBytes how much of the edit.
	contextBytes = 120
	editBytes    = 4000
)

type snapshotList struct {
	Rows []snapshotRow
	// Older is where the next page starts, or "".
	Older string
}

type snapshotRow struct{ Timestamp, Previous, Reason, Title string }

func (c *console) hasSnapshots(id model.UUID) bool {
	return c.mux.Match(chi.NewRouteContext(), http.MethodGet, snapshotRoutes+string(id))
}

func (c *console) askSnapshots(r *http.Request, id model.UUID, rest string) (gjson.Result, error) {
	body, err := ask(r, c.mux, http.MethodGet, snapshotRoutes+string(id)+rest, nil)
	return gjson.ParseBytes(body), err
}

// snapshots is nil where that output does not run.
func (c *console) snapshots(r *http.Request, id model.UUID) (*snapshotList, error) {
	if !c.hasSnapshots(id) {
		return nil, nil
	}
	query := ""
	if before := r.URL.Query().Get("before"); before != "" {
		query = "?before=" + url.QueryEscape(before)
	}
	answer, err := c.askSnapshots(r, id, query)
	if refusal, ok := errors.AsType[*web.Error](err); ok && refusal.Status == http.StatusNotFound {
		return new(snapshotList), nil // The document was never received.
	} else if err != nil {
		return nil, err
	}
	list, entries := new(snapshotList), answer.Get("snapshots").Array()
	for i, entry := range entries {
		row := snapshotRow{Timestamp: entry.Get("timestamp").Str, Reason: clip(entry.Get("info.metadata.reason").Str), Title: clip(entry.Get("info.summary.live.content.title").Str)}
		if i+1 < len(entries) {
			row.Previous = entries[i+1].Get("timestamp").Str
		} else if i > 0 && answer.Get("next").Str != "" {
			// The last is left for the next page, which also has the one to compare it with.
			list.Older = list.Rows[i-1].Timestamp
			break
		}
		list.Rows = append(list.Rows, row)
	}
	return list, nil
}

type changesPage struct {
	UUID     model.UUID
	From, To string
	Changes  []change
	// More counts those that only the route at Patch shows.
	More  int
	Patch string
}

// change has no Old for an added value, and no New for a removed one.
type change struct {
	Path     string
	Old, New *edit
}

// edit is a value's changed middle, with some of what is around it.
type edit struct{ Before, Changed, After string }

func (c *console) changes(w http.ResponseWriter, r *http.Request) error {
	id, err := documentID(r)
	if err != nil {
		return err
	} else if !c.hasSnapshots(id) {
		return web.Errorf(http.StatusNotFound, "snapshots is not among the OUTPUTS")
	}
	data := changesPage{UUID: id, From: r.URL.Query().Get("from"), To: r.URL.Query().Get("to")}
	diff := "/diff?" + url.Values{"from": {data.From}, "to": {data.To}}.Encode()
	patch, err := c.askSnapshots(r, id, diff)
	if err != nil {
		return err
	}
	old, err := c.askSnapshots(r, id, "/"+url.PathEscape(data.From))
	if err != nil {
		return err
	}
	data.Patch = snapshotRoutes + string(id) + diff
	data.Changes, data.More = changesOf(old, patch)
	return c.render(w, r, http.StatusOK, page{Template: "changes", Title: "What changed", Data: data})
}

// changesOf puts the old values, which a JSON Patch lacks, beside its new ones.
func changesOf(old, patch gjson.Result) (changes []change, more int) {
	removals := map[string]int{}
	for _, operation := range patch.ForEach {
		if len(changes) == listLimit {
			more++
			continue
		}
		path := operation.Get("path").Str
		before, after := plain(lookUpPointer(old, path, removals[path])), plain(operation.Get("value"))
		switch operation.Get("op").Str {
		case "add":
			changes = append(changes, change{Path: path, New: editOf(after, 0, 0)})
		case "remove":
			removals[path]++
			changes = append(changes, change{Path: path, Old: editOf(before, 0, 0)})
		default:
			prefix, suffix := sharedEnds(before, after)
			changes = append(changes, change{path, editOf(before, prefix, suffix), editOf(after, prefix, suffix)})
		}
	}
	return changes, more
}

// lookUpPointer skips the elements that earlier removals at the same index have taken.
func lookUpPointer(document gjson.Result, pointer string, removed int) gjson.Result {
	var path []string
	for token := range jsontext.Pointer(pointer).Tokens() {
		path = append(path, gjson.Escape(token))
	}
	if index, err := strconv.Atoi(jsontext.Pointer(pointer).LastToken()); err == nil && removed > 0 {
		path[len(path)-1] = strconv.Itoa(index + removed)
	}
	return document.Get(strings.Join(path, "."))
}

func plain(value gjson.Result) string {
	if value.Str != "" {
		return value.Str
	}
	return value.Raw
}

// sharedEnds measures, in whole words, what two texts have in common at their start and at their end.
func sharedEnds(a, b string) (prefix, suffix int) {
	const breaks = " \n<>"
	shortest := min(len(a), len(b))
	for prefix < shortest && a[prefix] == b[prefix] {
		prefix++
	}
	prefix = strings.LastIndexAny(a[:prefix], breaks) + 1
	for suffix < shortest-prefix && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	if skip := strings.IndexAny(a[len(a)-suffix:], breaks); skip >= 0 {
		return prefix, suffix - skip
	}
	return prefix, 0
}

func editOf(text string, prefix, suffix int) *edit {
	before := text[:prefix]
	if len(before) > contextBytes {
		before = "…" + strings.ToValidUTF8(before[len(before)-contextBytes:], "")
	}
	return &edit{before, beginning(text[prefix:len(text)-suffix], editBytes), beginning(text[len(text)-suffix:], contextBytes)}
}
