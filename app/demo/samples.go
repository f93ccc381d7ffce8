package demo

import (
	"context"
	"embed"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
)

//go:embed sample
var sample embed.FS

const scriptFile = "newsroom.json"

// script is what scriptFile holds.
type script struct {
	Scenes []scene `json:"scenes"`
	// Admin maps each path below /admin/ to the file that is put there.
	Admin map[string]jsontext.Value `json:"admin"`
}

type scene struct {
	Caption string `json:"caption"`
	Steps   []step `json:"steps"`
}

// step is one request, and has one of its first four members.
type step struct {
	// Content is merged into the stored document. File is published as it is.
	Content jsontext.Value `json:"content"`
	File    string         `json:"file"`
	// Annotate names a document that gets the Topics. Restore names a document that goes back to its first snapshot.
	Annotate string `json:"annotate"`
	Restore  string `json:"restore"`

	Topics []string `json:"topics"`
	// Dependants counts the messages about other documents that the step causes.
	Dependants int `json:"dependants"`
	// InMinutes schedules the content for so long after the step.
	InMinutes int `json:"inMinutes"`
}

// messages counts the messages that a step causes at once.
func (s step) messages() int {
	if s.InMinutes != 0 || gjson.GetBytes(s.Content, "draft").Bool() {
		return 0
	}
	return 1 + s.Dependants
}

func (d *demo) playSamples(ctx context.Context) error {
	text, err := d.assetHost.read(scriptFile)
	if err != nil {
		return err
	}
	var play script
	if err := json.Unmarshal(text, &play, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	published := time.Now().Add(-12 * time.Hour)
	for _, scene := range play.Scenes {
		d.ticker.say(scene.Caption)
		for _, step := range scene.Steps {
			published = published.Add(25 * time.Minute)
			expected := d.ticker.count() + step.messages()
			if err := d.take(ctx, step, published); err != nil {
				return err
			}
			if err := await(ctx, "a sample's message", func() (bool, error) { return d.ticker.count() >= expected, nil }); err != nil {
				return err
			}
		}
		if err := d.settle(ctx); err != nil {
			return err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(play.Admin)) {
		dated := strings.ReplaceAll(path, "{today}", time.Now().UTC().Format(time.DateOnly))
		if _, err := d.api.call(ctx, http.MethodPut, "/admin/"+dated, play.Admin[path]); err != nil {
			return err
		}
	}
	return d.settle(ctx)
}

func (d *demo) take(ctx context.Context, s step, published time.Time) (err error) {
	var documents []byte
	switch {
	case s.Annotate != "":
		_, err = d.api.call(ctx, http.MethodPut, "/admin/content"+s.Annotate+"/annotations", annotationsOf(s.Topics))
		return err
	case s.Restore != "":
		return d.restore(ctx, s.Restore)
	case s.File != "":
		documents, err = d.assetHost.read(s.File)
	default:
		documents = d.edited(ctx, s, published)
	}
	if err == nil {
		_, err = d.api.call(ctx, http.MethodPost, "/admin/content", documents)
	}
	return err
}

func (d *demo) edited(ctx context.Context, s step, published time.Time) []byte {
	edits := rawjson.ObjectOf(s.Content)
	stored, _ := d.api.call(ctx, http.MethodGet, "/admin/content/"+edits.Text("uuid"), nil) // A new document is a 404.
	document := rawjson.ObjectOf(stored)
	if document == nil {
		document = document.With("publishedDate", rawjson.AppendString(nil, published.UTC().Format(time.RFC3339)))
	}
	for _, member := range edits {
		document = document.With(rawjson.Text(member.Name), member.Value)
	}
	if s.InMinutes != 0 {
		due := time.Now().Add(time.Duration(s.InMinutes) * time.Minute)
		document = document.With("publishAt", rawjson.AppendString(nil, due.UTC().Format(time.RFC3339)))
	}
	if len(s.Topics) > 0 {
		document = document.With("annotations", annotationsOf(s.Topics))
	}
	return document.Append(nil)
}

func (d *demo) restore(ctx context.Context, name string) error {
	var snapshots []gjson.Result
	err := await(ctx, "the snapshots of "+name, func() (bool, error) {
		page, err := d.api.call(ctx, http.MethodGet, "/admin/snapshots"+name, nil)
		snapshots = gjson.GetBytes(page, "snapshots.#.timestamp").Array()
		return len(snapshots) > 1, err
	})
	if err == nil {
		_, err = d.api.call(ctx, http.MethodPost, "/admin/restores"+name+"?snapshot="+url.QueryEscape(snapshots[len(snapshots)-1].Str), nil)
	}
	return err
}

func annotationsOf(topics []string) jsontext.Value {
	const about = "http://www.ft.com/ontology/annotation/about"
	entries := make([]jsontext.Value, len(topics))
	for i, topic := range topics {
		id := story.UUIDOfPath("/topics/" + topic)
		entries[i] = fmt.Appendf(nil, `{"id":"http://concepts.example/things/%s","prefLabel":%q,"predicate":%q}`, id, topic, about)
	}
	return rawjson.Array(entries)
}
