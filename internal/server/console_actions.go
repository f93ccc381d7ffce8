package server

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/store"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/processor"
)

// action is what a button does. Its subject is in the query, so that the log of changes names it.
type action struct {
	// run is given the document of the query's uuid, or "" where there is none.
	run func(w http.ResponseWriter, r *http.Request, id model.UUID) error
	// next is the page that shows the result, unless the button was on a document's.
	next, notice string
}

// action is zero for a name that it does not know.
func (c *console) action(name string) action {
	switch name {
	case "retry":
		return action{c.retry, "/failures", "The work is being tried again. What fails again stays listed."}
	case "replay":
		return action{c.replayLetter, "/failures", "The record went through intake again. It stays in this list, which is a topic."}
	case "take-down":
		return action{c.takedown(true), "/takedowns", "The takedown is in force. The message that shows it is on its way."}
	case "restore":
		return action{c.takedown(false), "/takedowns", "The takedown is undone. The current state is on its way."}
	case "reindex":
		return action{c.beginReindex, "/reindex", "The reindex is queued, behind live events."}
	case "cancel-reindex":
		return action{func(_ http.ResponseWriter, r *http.Request, _ model.UUID) error {
			return c.DB.CancelReindex(r.Context())
		},
			"/reindex", "What had not been sent is dropped."}
	case "pause":
		return action{c.pause(true), "", "Intake is pausing on all replicas. New events wait in Kafka."}
	case "resume":
		return action{c.pause(false), "", "Intake is resuming on all replicas."}
	}
	return action{}
}

func (c *console) act(w http.ResponseWriter, r *http.Request) error {
	name, query := web.Param(r, "action"), r.URL.Query()
	chosen := c.action(name)
	id, ok := model.ParseUUID(query.Get("uuid"))
	switch {
	case chosen.run == nil:
		return web.Errorf(http.StatusNotFound, "the console has no such action")
	case !ok && query.Has("uuid"):
		return web.Errorf(http.StatusBadRequest, "%.80q is not a UUID", query.Get("uuid"))
	case ok && query.Get("on") == "document":
		chosen.next = "/documents/" + string(id)
	}
	if err := chosen.run(w, r, id); err != nil {
		return err
	}
	return redirect(w, r, chosen.next+"?done="+name)
}

func (c *console) retry(_ http.ResponseWriter, r *http.Request, id model.UUID) error {
	_, err := c.DB.RetryNow(r.Context(), id)
	return err
}

func (c *console) replayLetter(_ http.ResponseWriter, r *http.Request, _ model.UUID) error {
	partition, badPartition := strconv.Atoi(r.URL.Query().Get("partition"))
	offset, badOffset := strconv.ParseInt(r.URL.Query().Get("offset"), 10, 64)
	if errors.Join(badPartition, badOffset) != nil {
		return web.Errorf(http.StatusBadRequest, "partition and offset must be numbers")
	}
	result, err := c.replay(r.Context(), processor.Position{Partition: partition, Offset: offset})
	if result.Error != "" {
		return web.Errorf(http.StatusUnprocessableEntity, "the record still cannot be used, so its publisher has to send a mended one: %s", result.Error)
	}
	return err
}

func (c *console) takedown(down bool) func(http.ResponseWriter, *http.Request, model.UUID) error {
	return func(w http.ResponseWriter, r *http.Request, id model.UUID) error {
		scopes := map[string]store.Scope{"document": store.WholeDocument, "recipes": store.RecipesOnly}
		scope, known := scopes[r.URL.Query().Get("scope")]
		if id == "" || !known {
			return web.Errorf(http.StatusBadRequest, "a takedown needs a uuid, and a scope of document or recipes")
		}
		return c.setTakedown(w, r, string(id), scope, down)
	}
}

func (c *console) pause(paused bool) func(http.ResponseWriter, *http.Request, model.UUID) error {
	return func(_ http.ResponseWriter, r *http.Request, _ model.UUID) error {
		return c.DB.SetPaused(r.Context(), paused)
	}
}

func (c *console) beginReindex(w http.ResponseWriter, r *http.Request, id model.UUID) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	if err := r.ParseForm(); err != nil {
		return web.Errorf(http.StatusBadRequest, "the form cannot be read: %v", err)
	}
	request := ReindexRequest{All: r.Form.Has("all"), Names: append(strings.Split(r.Form.Get("names"), "\n"), string(id))}
	for i, name := range request.Names {
		request.Names[i] = strings.TrimSpace(name)
	}
	if request.Names = slices.DeleteFunc(request.Names, func(name string) bool { return name == "" }); !request.All && len(request.Names) == 0 {
		return web.Errorf(http.StatusBadRequest, "name at least one document")
	}
	progress, err := c.DB.ReindexProgress(r.Context())
	if err != nil {
		return err
	}
	switch request.Rate = processor.DefaultReindexRate; {
	case r.Form.Has("rate"):
		request.Rate, _ = strconv.Atoi(strings.TrimSpace(r.Form.Get("rate"))) // startReindex refuses 0.
	case progress.Running: // One more document must not speed up a reindex that was throttled.
		request.Rate = progress.Rate
	}
	body, err := json.Marshal(request, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = ask(r, web.Handler(c.startReindex), http.MethodPost, "/admin/reindex", bytes.NewReader(body))
	}
	return err
}
