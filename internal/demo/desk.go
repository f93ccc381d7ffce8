package demo

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"

	"post-publication-combiner/internal/demo/newsroom"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

// maxFileBytes leaves room for the envelope within a record.
const maxFileBytes = model.MaxRecordBytes - 4096

// desk is the newsroom's publishing tool. It also serves the samples' pictures.
type desk struct {
	*httptest.Server
	room *newsroom.Newsroom
	api  api

	mu sync.Mutex
	// latest is each document's last lastModified.
	latest map[model.UUID]time.Time
}

func openDesk(room *newsroom.Newsroom, service api) *desk {
	d := &desk{room: room, api: service, latest: map[model.UUID]time.Time{}}
	pictures, _ := fs.Sub(sample, "sample") // The name is valid.
	mux := http.NewServeMux()
	mux.Handle("GET /pictures/", http.FileServerFS(pictures))
	mux.Handle("POST /publish", web.Handler(d.serve))
	d.Server = httptest.NewServer(http.NewCrossOriginProtection().Handler(mux))
	return d
}

// publish saves a submission upstream and announces it, as a publisher would. It returns the transaction id.
func (d *desk) publish(ctx context.Context, s submission) (_ string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var event newsroom.Event
	if s.annotations != nil {
		event = d.room.SaveAnnotations(s.id, s.annotations)
	}
	if s.deleted {
		event = d.room.Remove(s.id, d.stamp(s))
	} else if s.content != nil {
		if event, err = d.room.Save(withText(withText(s.content, "uuid", string(s.id)), "lastModified", d.stamp(s)).Append(nil)); err != nil {
			return "", err
		}
	}
	return event.TransactionID, d.room.Announce(ctx, event)
}

// stamp keeps a file's own time only where it is the newest. Whoever edits a file and sends it again means it to count.
func (d *desk) stamp(s submission) string {
	now, last := time.Now(), d.latest[s.id]
	if own, ok := model.ParseTime(s.lastModified); ok && own.After(last) && own.Before(now) {
		d.latest[s.id] = own
		return s.lastModified
	}
	d.latest[s.id] = now
	return now.UTC().Format("2006-01-02T15:04:05.000000Z")
}

// withText is for text that Go and JSON quote alike. It leaves a member that is right already in its place.
func withText(object rawjson.Object, name, text string) rawjson.Object {
	if object.Text(name) == text {
		return object
	}
	return object.With(name, []byte(strconv.Quote(text)))
}

func (d *desk) serve(w http.ResponseWriter, r *http.Request) error {
	file, err := web.Body(w, r, maxFileBytes)
	if err != nil {
		return err
	}
	submissions, err := readSubmissions(file)
	if err != nil {
		return web.Errorf(http.StatusBadRequest, "%v", err)
	}
	var lines strings.Builder
	for _, s := range submissions {
		line, err := d.submit(r.Context(), s)
		if err != nil {
			return web.Errorf(http.StatusBadGateway, "%s: %v", s.id, err)
		}
		lines.WriteString(model.OneLine(line) + "\n")
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write([]byte(lines.String())) // A failure means that the caller has gone.
	return nil
}

// submit publishes a user's document, in place of any that has its name, and says what the service made of it.
func (d *desk) submit(ctx context.Context, s submission) (string, error) {
	if s.name != "" {
		owner := d.api.owner(ctx, s.name)
		if owner == "" && s.deleted {
			return fmt.Sprintf("Not deleted: no document goes by %s", s.name), nil
		}
		s.id = cmp.Or(owner, s.id)
	}
	transactionID, err := d.publish(ctx, s)
	if err != nil {
		return "", err
	}
	entry, pages, err := d.api.outcome(ctx, s.id, transactionID)
	path, _ := story.Path(&model.Document{Object: s.content}, s.id) // A bad one is the page's problem.
	switch {
	case err != nil:
		return "", err
	case entry.Version == 0 || entry.Reason != "" && !s.deleted:
		return fmt.Sprintf("Not sent %s: %s", s.id, entry.Reason), nil
	case s.deleted:
		return fmt.Sprint("Deleted ", s.id), nil
	case s.content == nil:
		return fmt.Sprint("Annotated ", s.id), nil
	case pages.Problem != "":
		return fmt.Sprintf("Published %s, with a problem on its page: %s", s.id, pages.Problem), nil
	}
	return fmt.Sprintf("Published %s at %s%s", s.id, d.api.url, markup.PageURL(path)), nil
}
