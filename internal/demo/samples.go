package demo

import (
	"context"
	"embed"
	"fmt"
	"net/http"
	"strings"
	"time"

	"post-publication-combiner/model/rawjson"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

//go:embed sample
var sample embed.FS

// script is sample/newsroom.json.
type script struct {
	Scenes []scene          `json:"scenes"`
	Drafts []jsontext.Value `json:"drafts"`
	// Fronts maps each path below /admin/fronts/ to the file that is put there.
	Fronts map[string]jsontext.Value `json:"fronts"`
}

type scene struct {
	Caption string `json:"caption"`
	Steps   []step `json:"steps"`
}

// step is one event. Its content adds to what the document has already.
type step struct {
	Content jsontext.Value `json:"content"`
	Topics  []string       `json:"topics"`
	// Dependants counts the further messages that it causes.
	Dependants int `json:"dependants"`
}

func (d *demo) playSamples(ctx context.Context) error {
	text, err := sample.ReadFile("sample/newsroom.json")
	if err != nil {
		return err
	}
	var play script
	if err := json.Unmarshal([]byte(strings.ReplaceAll(string(text), "{desk}", d.desk.URL)), &play, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	for _, draft := range play.Drafts {
		s, err := readSubmission(draft)
		if err != nil {
			return err
		}
		d.room.Drafts.Put(s.id, draft)
	}
	published := time.Now().Add(-12 * time.Hour)
	for _, scene := range play.Scenes {
		d.ticker.say(scene.Caption)
		for _, step := range scene.Steps {
			published = published.Add(25 * time.Minute)
			if err := d.take(ctx, step, published); err != nil {
				return err
			}
		}
	}
	for path, file := range play.Fronts {
		if _, err := d.api.call(ctx, http.MethodPut, "/admin/fronts/"+path, file); err != nil {
			return err
		}
	}
	return d.api.settle(ctx)
}

// take publishes a step, and waits until its messages have been printed.
func (d *demo) take(ctx context.Context, step step, published time.Time) error {
	s, err := readSubmission(step.Content)
	if err != nil {
		return err
	}
	merged, _ := rawjson.ParseObject(d.room.Store.Get(s.id)) // It is empty for a new document.
	if merged == nil {
		merged = withText(nil, "publishedDate", published.UTC().Format(time.RFC3339))
	}
	for _, member := range s.content {
		merged = merged.With(strings.Trim(string(member.Name), `"`), member.Value)
	}
	if s.annotations = annotationsOf(step.Topics); len(s.content) > 1 {
		s.content = merged
	} else {
		s.content = nil
	}
	expected := d.ticker.count() + 1 + step.Dependants
	if _, err := d.desk.publish(ctx, s); err != nil {
		return err
	}
	return await(ctx, fmt.Sprint("the message about ", s.id), func() (bool, error) { return d.ticker.count() >= expected, nil })
}

func annotationsOf(topics []string) jsontext.Value {
	if len(topics) == 0 {
		return nil
	}
	entries := make([]string, len(topics))
	for i, topic := range topics {
		entries[i] = fmt.Sprintf(`{"id":"http://concepts.example/things/%s","prefLabel":%q,"predicate":"http://www.ft.com/ontology/annotation/about"}`, uuidOf(topic), topic)
	}
	return jsontext.Value("[" + strings.Join(entries, ",") + "]")
}
