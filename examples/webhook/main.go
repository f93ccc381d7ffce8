// Webhook prints the title of each document that the service sends to it.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

type event struct {
	Type string
	Data struct {
		UUID    string
		Content struct{ Title string }
	}
}

func main() {
	webhook, err := standardwebhooks.NewWebhook(os.Getenv("WEBHOOK_SECRET"))
	if err != nil {
		log.Fatal(err)
	}
	receive := func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || webhook.Verify(body, r.Header) != nil {
			http.Error(w, "the signature is not valid", http.StatusUnauthorized)
			return
		}
		var e event
		if err := json.Unmarshal(body, &e); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		fmt.Println(e.Data.UUID, e.Type == "document.removed", e.Data.Content.Title)
	}
	server := http.Server{Addr: os.Getenv("LISTEN"), Handler: http.HandlerFunc(receive), ReadTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}
