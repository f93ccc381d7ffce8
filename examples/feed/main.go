// Feed prints the title of every document, and then of each one that changes.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"
)

type page struct {
	Messages []struct {
		UUID    string
		Deleted bool
		Content struct{ Title string }
	}
	Cursor string
}

func main() {
	cursor := "" // A real consumer stores it together with what it has read.
	for {
		next, status, err := read(cursor)
		if status == http.StatusGone { // The cursor no longer counts, as after a restore.
			cursor = ""
			continue
		}
		if err != nil {
			log.Print(err)
			time.Sleep(time.Second)
			continue
		}
		for _, message := range next.Messages {
			fmt.Println(message.UUID, message.Deleted, message.Content.Title)
		}
		cursor = next.Cursor
	}
}

func read(cursor string) (next page, status int, err error) {
	address := os.Getenv("COMBINER_URL") + "/admin/messages?wait=30s&after=" + cursor
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, address, nil)
	if err != nil {
		return next, 0, err
	}
	request.Header.Set("X-Api-Key", os.Getenv("COMBINER_API_KEY"))
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		return next, 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return next, response.StatusCode, fmt.Errorf("the feed answered %s", response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&next)
	return next, response.StatusCode, err
}
