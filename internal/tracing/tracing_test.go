package tracing_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sirupsen/logrus/hooks/test"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/tracing"
)

func TestTheStandardVariablesChooseWhereSpansGo(t *testing.T) {
	paths := make(chan string, 1)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { paths <- r.URL.Path }))
	defer collector.Close()
	const traces = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"
	for name, c := range map[string]struct{ endpoint, variable, value, want string }{
		"no endpoint":            {"", traces, "", ""},
		"a base address":         {"@/base/", traces, " ", "/base/v1/traces"},
		"an address for traces":  {"", traces, "@/spans", "/spans"},
		"both addresses":         {"@/base", traces, "@", "/"},
		"disabled":               {"@", "OTEL_SDK_DISABLED", "TRUE", ""},
		"only true is true":      {"@", "OTEL_SDK_DISABLED", "1", "/v1/traces"},
		"no exporter":            {"@", "OTEL_TRACES_EXPORTER", "None", ""},
		"among other exporters":  {"@", "OTEL_TRACES_EXPORTER", "console,otlp", "/v1/traces"},
		"a sampler that is shut": {"@", "OTEL_TRACES_SAMPLER", "always_off", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(c.variable, strings.ReplaceAll(c.value, "@", collector.URL))
			log, _ := test.NewNullLogger()
			tracer, err := tracing.New(t.Context(), strings.ReplaceAll(c.endpoint, "@", collector.URL), "1", log)
			require.NoError(t, err)
			tracer.Start("look", tracing.Subject{}).End(nil)
			require.NoError(t, tracer.Close())
			got := ""
			if len(paths) > 0 {
				got = <-paths
			}
			assert.Equal(t, c.want, got)
		})
	}

	t.Setenv(traces, "127.0.0.1:4318")
	log, _ := test.NewNullLogger()
	_, err := tracing.New(t.Context(), "", "1", log)
	assert.ErrorContains(t, err, traces)
}
