package main

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/test/testbed"
)

func loadAPI(t *testing.T) *openapi3.T {
	spec, err := openapi3.NewLoader().LoadFromData(api)
	require.NoError(t, err)
	require.NoError(t, spec.Validate(t.Context()))
	return spec
}

func startEverything(t *testing.T) (*testbed.Bed, *testbed.Replica) {
	t.Parallel()
	var names []string
	for _, output := range available() {
		names = append(names, output.Describe().Name)
	}
	bed := testbed.New(t)
	return bed, bed.Start(testbed.Env{"OUTPUTS": strings.Join(names, ",")}, available()...)
}

// samplePath fills a path's parameters with what the tests' document goes by.
func samplePath(path string) string {
	path = strings.NewReplacer("{name}", string(testbed.ID(1)), "{uuid}", string(testbed.ID(1)), "{profile}", "heap").Replace(path)
	return regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "sample")
}

func TestTheAPIFileListsExactlyTheRoutes(t *testing.T) {
	_, r := startEverything(t)
	described := map[string]bool{}
	for path, item := range loadAPI(t).Paths.Map() {
		for method := range item.Operations() {
			pattern := r.Routes.Find(chi.NewRouteContext(), method, samplePath(path))
			assert.NotEmpty(t, pattern, "%s %s is not served", method, path)
			described[method+" "+pattern] = true
		}
	}
	require.NoError(t, chi.Walk(r.Routes, func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		assert.True(t, method == http.MethodHead || described[method+" "+pattern], "%s %s is not described", method, pattern)
		return nil
	}))
}

func TestEveryRouteAnswersAsTheAPIFileSays(t *testing.T) {
	bed, r := startEverything(t)
	spec := loadAPI(t)
	content := testbed.Article(1, 1, `"basePath":"/sample","recipes":[{"id":"sample"},{}],"dependencies":["nope",{"uuid":"`+
		string(testbed.ID(1))+`"}]`)
	message := bed.Await(bed.Publish(content))
	require.NoError(t, spec.Components.Schemas["Message"].Value.VisitJSON(message.Get("@this").Value()))
	r.Idle()

	// Reading comes first, so that it meets the document before any change removes it.
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		for _, path := range spec.Paths.InMatchingOrder() {
			operation := spec.Paths.Value(path).GetOperation(method)
			if operation == nil {
				continue
			}
			route := &routers.Route{Spec: spec, Path: path, PathItem: spec.Paths.Value(path), Method: method, Operation: operation}
			anonymous := r.Do(method, samplePath(path), "")
			assert.Equal(t, operation.Security == nil || path == "/{uuid}", anonymous.Status == http.StatusUnauthorized,
				"%s %s without a key", method, path)
			for _, answer := range []testbed.Response{anonymous, r.Admin(method, samplePath(path), "")} {
				assert.NoError(t, validate(t, route, answer), "%s %s answered %d", method, path, answer.Status)
			}
		}
	}
}

func validate(t *testing.T, route *routers.Route, answer testbed.Response) error {
	return openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: &http.Request{Method: route.Method}, Route: route},
		Status:                 answer.Status, Header: answer.Header, Body: io.NopCloser(bytes.NewReader(answer.Body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true,
			ExcludeResponseBody: !strings.Contains(answer.Header.Get("Content-Type"), "json")},
	})
}

func TestEverySettingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("docs/settings.md")
	require.NoError(t, err)
	for _, setting := range newService().Settings() {
		assert.Contains(t, string(page), "| `"+setting.Env+"` | `--"+setting.Flag+"` |")
	}
}

func TestFlagsComeBeforeVariablesAndABadValueStopsTheStart(t *testing.T) {
	t.Parallel()
	bed, binary := testbed.New(t), testbed.Build(t)
	bed.Env["WHITELISTED_CONTENT_TYPES"] = "Article"
	p := bed.Spawn(binary, nil, "--whitelistedContentTypes", "Video", "--whitelistedContentTypes", "", "--kafkaClusterArn=arn",
		"--forceRequiresKey").Ready()
	for n, contentType := range []string{`"Article"`, `"Video"`, "null"} {
		bed.Publish(testbed.Article(n, 1, `"type":`+contentType))
	}
	p.Idle()
	var sent []model.UUID
	for _, record := range bed.AllRecords(bed.CombinedTopic) {
		sent = append(sent, model.UUID(record.Key))
	}
	assert.ElementsMatch(t, []model.UUID{testbed.ID(1), testbed.ID(2)}, sent)
	assert.Equal(t, http.StatusUnauthorized, p.Do(http.MethodPost, "/"+string(testbed.ID(1)), "").Status)
	require.NoError(t, p.Stop(), "SIGTERM ends it with 0")
	assert.Contains(t, p.Log(), "KAFKA_CLUSTER_ARN has no effect")

	refused := bed.Spawn(binary, nil, "--maxConcurrency", "many")
	var exit *exec.ExitError
	require.ErrorAs(t, refused.Exit(), &exit)
	assert.Contains(t, refused.Log(), "MAX_CONCURRENCY (--maxConcurrency)")
}
