package main

import (
	"encoding/base64"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"post-publication-combiner/model"
	"post-publication-combiner/test/testbed"
)

// contract is asyncapi.yml, as JSON.
type contract struct {
	gjson.Result
	t   *testing.T
	api *openapi3.T
}

func loadContract(t *testing.T) contract {
	text, err := os.ReadFile("asyncapi.yml")
	require.NoError(t, err)
	var document any
	require.NoError(t, yaml.Unmarshal(text, &document))
	encoded, err := json.Marshal(document)
	require.NoError(t, err)
	return contract{gjson.ParseBytes(encoded), t, loadAPI(t)}
}

// follow resolves a reference within the file.
func (c contract) follow(reference gjson.Result) gjson.Result {
	path, isOwn := strings.CutPrefix(reference.Get("$ref").Str, "#/")
	require.True(c.t, isOwn, reference.Raw)
	target := c.Get(strings.ReplaceAll(path, "/", "."))
	require.True(c.t, target.Exists(), path)
	return target
}

// check holds a message against the description of its channel.
func (c contract) check(channel string, headers map[string]any, body []byte) {
	message := c.follow(c.Get("channels." + channel + ".messages.*"))
	var headerSchema openapi3.Schema
	require.NoError(c.t, headerSchema.UnmarshalJSON([]byte(c.follow(message.Get("headers")).Raw)))
	require.NoError(c.t, headerSchema.VisitJSON(headers), channel)
	name, isShared := strings.CutPrefix(message.Get("payload.schema.$ref").Str, "api.yml#/components/schemas/")
	require.True(c.t, isShared)
	require.NoError(c.t, c.api.Components.Schemas[name].Value.VisitJSON(gjson.ParseBytes(body).Value()), "%s: %s", channel, body)
}

func TestRealMessagesAreAsTheAsyncAPIFileSays(t *testing.T) {
	t.Parallel()
	c, bed := loadContract(t), testbed.NewOn(t, nil, "")
	for _, own := range regexp.MustCompile(`\{"\$ref":"#[^"]+"\}`).FindAllString(c.Raw, -1) {
		c.follow(gjson.Parse(own))
	}
	requests := make(chan *http.Request, 100)
	bed.Env["WEBHOOK_SECRET"] = "whsec_" + base64.StdEncoding.EncodeToString(make([]byte, 32))
	bed.Env["WEBHOOK_URLS"] = bed.Serve(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		requests <- r
	})
	r := bed.Start(nil, available()...)
	bed.Await(bed.Publish(testbed.Article(1, 1)))
	bed.Await(bed.Publish(testbed.Article(2, 1, `"recipes":[{"id":"soup"},{}],"dependencies":["nope","`+string(testbed.ID(1))+`"]`)))
	bed.Await(bed.Annotate(testbed.ID(2), "Trade"))
	r.Admin(http.MethodPost, "/"+string(testbed.ID(2)), "")
	bed.Await(bed.Delete(testbed.ID(1), 2))
	r.Admin(http.MethodPut, "/admin/takedowns/"+string(testbed.ID(2)), "")
	r.Idle()

	topics := map[string]string{
		"contentEvents": bed.ContentTopic, "annotationsEvents": bed.AnnotationsTopic, "combined": bed.CombinedTopic,
		"forced": bed.ForcedTopic,
	}
	for channel, topic := range topics {
		assert.Equal(t, topic, c.Get("channels."+channel+".address").Str)
		records := bed.AllRecords(topic)
		require.NotEmpty(t, records, channel)
		for _, record := range records {
			envelope, err := model.ParseEnvelope(record.Value, nil)
			require.NoError(t, err)
			headers := map[string]any{}
			for _, header := range envelope.Headers {
				headers[header.Name] = header.Value
			}
			c.check(channel, headers, envelope.Body)
		}
	}
	require.NoError(t, r.Stop())
	require.NotEmpty(t, requests)
	for len(requests) > 0 {
		request, headers := <-requests, map[string]any{}
		for name := range request.Header {
			headers[name] = request.Header.Get(name)
		}
		body, err := io.ReadAll(request.Body)
		require.NoError(t, err)
		c.check("webhook", headers, body)
	}
}
