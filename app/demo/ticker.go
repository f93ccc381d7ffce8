package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

// ticker reads the combined and the forced topic as any consumer would, and prints a line for each message.
type ticker struct {
	client *kgo.Client

	mu      sync.Mutex
	out     io.Writer
	printed int
	// titles keeps each document's title for its delete message, which has no content.
	titles map[model.UUID]string
}

func newTicker(broker string, out io.Writer) (*ticker, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.DisableClientMetrics(), kgo.ConsumeTopics(combinedTopic, forcedTopic),
		kgo.FetchMaxWait(250*time.Millisecond))
	return &ticker{client: client, out: out, titles: map[model.UUID]string{}}, err
}

func (t *ticker) run(ctx context.Context) {
	defer t.client.Close()
	for ctx.Err() == nil {
		t.client.PollFetches(ctx).EachRecord(func(record *kgo.Record) {
			if message, err := model.ParseMessage(record.Value); err == nil {
				t.print(message)
			}
		})
	}
}

// say starts a paragraph.
func (t *ticker) say(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.printed > 0 {
		text = "\n" + text
	}
	fmt.Fprintln(t.out, text)
}

func (t *ticker) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.printed
}

func (t *ticker) print(message *model.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if message.Content != nil {
		t.titles[message.UUID] = story.Title(message.Content)
	}
	kind := cmp.Or(story.Type(message.Content), "-")
	if message.Deleted {
		kind = "deleted"
	}
	line := fmt.Sprintf("  %-11s  %-14.14s  %-46.60s  %.80s", message.Trigger.Kind, kind,
		cmp.Or(t.titles[message.UUID], string(message.UUID)), extras(message))
	fmt.Fprintln(t.out, strings.TrimRight(line, " "))
	t.printed++
}

// extras says what has been combined with the content.
func extras(message *model.Message) string {
	var found []string
	note := func(count int, one, many string) {
		if count == 1 {
			found = append(found, "1 "+one)
		} else if count > 1 {
			found = append(found, fmt.Sprint(count, " ", many))
		}
	}
	targets := gjson.GetBytes(message.Dependencies, "@values.@flatten")
	note(len(story.Of(message).Topics()), "topic", "topics")
	note(len(message.Recipes), "recipe", "recipes")
	note(len(message.RecipeErrors), "broken recipe", "broken recipes")
	note(len(targets.Array()), "dependency", "dependencies")
	for _, phone := range targets.Get("#.content.phone").Array() {
		found = append(found, "phone "+markup.Line(phone.String()))
	}
	return strings.Join(found, ", ")
}
