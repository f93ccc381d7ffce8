// Kafka prints the title of every document: from the change feed first, and then from the topics.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
)

type message struct {
	UUID    string
	Version int64
	Deleted bool
	Content struct{ Title string }
}

// versions has the highest version of each document. A real consumer stores it with the document, also after a delete.
var versions = map[string]int64{}

func apply(m message) {
	if m.Version > versions[m.UUID] {
		versions[m.UUID] = m.Version
		fmt.Println(m.UUID, m.Deleted, m.Content.Title)
	}
}

func main() {
	for cursor := readFeed(""); cursor != ""; {
		cursor = readFeed(cursor)
	}
	// A new group starts at the oldest record, so it misses nothing that the feed has yet to get.
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers: strings.Split(os.Getenv("KAFKA_ADDR"), ","), GroupID: os.Getenv("GROUP"),
		GroupTopics: []string{
			cmp.Or(os.Getenv("KAFKA_COMBINED_TOPIC_NAME"), "CombinedPostPublicationEvents"),
			cmp.Or(os.Getenv("KAFKA_FORCED_COMBINED_TOPIC_NAME"), "ForcedCombinedPostPublicationEvents"),
		},
	})
	for {
		record, err := reader.FetchMessage(context.Background())
		check(err)
		_, body, _ := bytes.Cut(record.Value, []byte("\r\n\r\n")) // The JSON follows the envelope's headers.
		var m message
		check(json.Unmarshal(body, &m))
		apply(m)
		check(reader.CommitMessages(context.Background(), record))
	}
}

// readFeed applies one page, and returns the next cursor, or "" at the end.
func readFeed(cursor string) string {
	address := os.Getenv("COMBINER_URL") + "/admin/messages?after=" + cursor
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, address, nil)
	check(err)
	request.Header.Set("X-Api-Key", os.Getenv("COMBINER_API_KEY"))
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		check(fmt.Errorf("the feed answered %s", response.Status))
	}
	var page struct {
		Messages   []message
		Cursor     string
		Incomplete bool
	}
	check(json.NewDecoder(response.Body).Decode(&page))
	for _, m := range page.Messages {
		apply(m)
	}
	if len(page.Messages) > 0 {
		return page.Cursor
	}
	if page.Incomplete {
		log.Print("Waiting for the feed to have every document")
		time.Sleep(time.Second)
		return page.Cursor
	}
	return ""
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
