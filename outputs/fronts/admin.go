package fronts

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/web"
)

const (
	jsonType                           = "application/json"
	maxConfigBytes, maxCollectionBytes = 4 << 20, 512 << 10
)

func (o *Output) adminRoutes(routes web.Routes) {
	routes(http.MethodGet, "/admin/fronts/config", func(w http.ResponseWriter, r *http.Request) error { return o.getFile(w, r, configKey) })
	routes(http.MethodPut, "/admin/fronts/config", o.putConfig)
	routes(http.MethodPatch, "/admin/fronts/config", o.patchConfig)
	routes(http.MethodGet, "/admin/fronts/collections/*", withID(func(w http.ResponseWriter, r *http.Request, id string) error {
		return o.getFile(w, r, collectionKey(id))
	}))
	routes(http.MethodPut, "/admin/fronts/collections/*", withID(o.putCollection))
	routes(http.MethodPost, "/admin/fronts/launch/*", withID(o.launch))
	routes(http.MethodPost, "/admin/fronts/discard/*", withID(o.discard))
	routes(http.MethodPost, "/admin/fronts/press", o.requestPress)
	routes(http.MethodGet, "/admin/fronts/status/*", withID(o.status))
}

type idHandler func(w http.ResponseWriter, r *http.Request, id string) error

func withID(handler idHandler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		id, err := cleanID(web.Param(r, "*"))
		if err != nil {
			return badRequest(err)
		}
		return handler(w, r, id)
	}
}

func badRequest(err error) error { return web.Errorf(http.StatusBadRequest, "%v", err) }

func (o *Output) getFile(w http.ResponseWriter, r *http.Request, key string) error {
	file, err := o.read(r.Context(), key)
	switch {
	case err != nil:
		return err
	case file.body == nil:
		return web.Errorf(http.StatusNotFound, "there is no file %s", key)
	case len(file.body) > maxFileBytes:
		return errTooLarge
	}
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("ETag", web.ETagOf(file.body))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(file.body))
	return nil
}

// requestPress queues a front's pressing, of both stages unless the request names one.
func (o *Output) requestPress(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		Path      string `json:"path"`
		PressType string `json:"pressType"`
	}
	body, err := web.Body(w, r, 1<<16)
	if err != nil {
		return err
	}
	if err := decodeObject(body, "", &request); err != nil { // Unlike web.ReadJSON, it takes the Fronts tool's other members.
		return badRequest(err)
	}
	path, err := cleanID(request.Path)
	if err != nil {
		return web.Errorf(http.StatusBadRequest, "path: %v", err)
	}
	targets := []target{{path, live}, {path, draft}}
	switch asked := stage(strings.ToLower(strings.TrimSpace(request.PressType))); asked {
	case live, draft:
		targets = []target{{path, asked}}
	case "":
	default:
		return web.Errorf(http.StatusBadRequest, "pressType: %.40q is neither live nor draft", asked)
	}
	if err := o.readConfig(r.Context()); err != nil {
		return err
	}
	if err := o.queuePressings(r.Context(), queue.Normal, targets...); err != nil {
		return err
	}
	w.WriteHeader(http.StatusAccepted)
	return nil
}

type frontStatus struct {
	Path string `json:"path"`
	// ConfigError is why the config file is not in use.
	ConfigError string      `json:"configError,omitempty"`
	Live        stageStatus `json:"live"`
	Draft       stageStatus `json:"draft"`
}

type stageStatus struct {
	PressedAt *time.Time `json:"pressedAt"`
	NextPress time.Time  `json:"nextPress"`
	// Error is why the last try failed.
	Error    string         `json:"error,omitempty"`
	Problems jsontext.Value `json:"problems"`
}

func (o *Output) status(w http.ResponseWriter, r *http.Request, path string) error {
	config, configErr := readConfigState(o.db.Read(r.Context()))
	definition, err := definitionOf(o.db.Read(r.Context()), path)
	if err := cmp.Or(configErr, err); err != nil {
		return err
	} else if definition == "" && config.problem != "" {
		return web.Errorf(http.StatusNotFound, "there is no front %q; the config file is not in use: %s", path, config.problem)
	} else if definition == "" {
		return web.Errorf(http.StatusNotFound, "there is no front %q", path)
	}
	liveStatus, liveErr := o.stageStatus(r.Context(), target{path, live})
	draftStatus, draftErr := o.stageStatus(r.Context(), target{path, draft})
	if err := cmp.Or(liveErr, draftErr); err != nil {
		return err
	}
	return web.JSON(w, http.StatusOK, frontStatus{path, config.problem, liveStatus, draftStatus})
}

func (o *Output) stageStatus(ctx context.Context, t target) (stageStatus, error) {
	state, stateErr := readPressState(o.db.Read(ctx), t)
	status := stageStatus{Problems: jsontext.Value(state.problems)}
	if !state.pressedAt.IsZero() {
		status.PressedAt = &state.pressedAt
	}
	jobs, err := o.env.Queue.Of(ctx, t.path, 1, t.stage.kind())
	for _, job := range jobs {
		status.NextPress, status.Error = job.Due, job.Error
	}
	return status, cmp.Or(stateErr, err)
}
