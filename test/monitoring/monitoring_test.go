// Package monitoring_test holds the chart's alerts and dashboard against a real Prometheus, and against the runbook.
package monitoring_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"post-publication-combiner/outputs/messages"
	"post-publication-combiner/outputs/snapshots"
	"post-publication-combiner/test/newsroom"
	"post-publication-combiner/test/testbed"
)

const (
	alertsFile    = "../../helm/post-publication-combiner/files/alerts.yaml"
	dashboardFile = "../../helm/post-publication-combiner/files/dashboard.json"
	job           = "post-publication-combiner"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

type alert struct {
	Alert, Expr string
	Annotations map[string]string
}

func alerts(t *testing.T) []alert {
	t.Helper()
	var file struct{ Groups []struct{ Rules []alert } }
	require.NoError(t, yaml.Unmarshal([]byte(read(t, alertsFile)), &file))
	require.Len(t, file.Groups, 1)
	return file.Groups[0].Rules
}

func TestEachAlertFiresWhenItShouldAndOnlyThen(t *testing.T) {
	t.Parallel()
	output, err := exec.CommandContext(t.Context(), testbed.Tool(t, "promtool"), "test", "rules", "alerts_test.yaml").CombinedOutput()
	require.NoError(t, err, "%s", output)
	for _, a := range alerts(t) {
		assert.Contains(t, read(t, "alerts_test.yaml"), "alertname: "+a.Alert+"\n        exp_alerts:")
	}
}

func TestTheRunbookHasAnEntryForEachAlertAndHealthCheckAndNoOther(t *testing.T) {
	t.Parallel()
	b := testbed.New(t)
	b.UseCDN()
	// Only the checks' presence matters, so any server of the test's will do as the agent and as the receiver.
	b.Env["WEBHOOK_URLS"] = b.Drafts.URL
	b.Env["WEBHOOK_SECRET"] = "whsec_" + base64.StdEncoding.EncodeToString(make([]byte, 32))
	replica := b.Start(testbed.Env{"PANIC_GUIDE_URL": "https://docs.example/runbook", "OPEN_POLICY_AGENT_ADDRESS": b.Drafts.URL,
		"OPEN_POLICY_AGENT_KAFKA_INGEST_CONTENT_PATH": "content", "OPEN_POLICY_AGENT_KAFKA_INGEST_METADATA_PATH": "metadata"},
		messages.New())
	var links, entries []string
	for _, guide := range replica.Get("/__health").Get("checks.#.panicGuide").Array() {
		links = append(links, strings.Replace(guide.Str, "https://docs.example/runbook", "docs/runbook.md", 1))
	}
	for _, a := range alerts(t) {
		links = append(links, "docs/runbook.md#"+strings.ToLower(a.Alert))
		assert.Contains(t, []string{links[len(links)-1], "docs/runbook.md#{{ $labels.check }}"}, a.Annotations["runbook_url"])
	}
	for _, heading := range regexp.MustCompile(`(?m)^### (.+)$`).FindAllStringSubmatch(read(t, "../../docs/runbook.md"), -1) {
		entries = append(entries, "docs/runbook.md#"+strings.ToLower(heading[1]))
	}
	assert.ElementsMatch(t, links, entries)
}

type prometheus struct {
	t       *testing.T
	address string
}

func startPrometheus(t *testing.T, program, target string) prometheus {
	t.Helper()
	rules, err := filepath.Abs(alertsFile)
	require.NoError(t, err)
	dir, address := t.TempDir(), fmt.Sprint("127.0.0.1:", testbed.FreePort(t))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"),
		fmt.Appendf(nil, `{global: {scrape_interval: 1s, evaluation_interval: 1s}, rule_files: [%q],
  scrape_configs: [{job_name: %s, static_configs: [{targets: [%q], labels: {namespace: news}}]}]}`, rules, job,
			strings.TrimPrefix(target, "http://")), 0o600))
	command := exec.CommandContext(t.Context(), program, "--config.file=prometheus.yml", "--storage.tsdb.path=data",
		"--web.listen-address="+address, "--log.level=warn")
	command.Dir, command.Stderr = dir, t.Output()
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // The test's end kills it.
	return prometheus{t, address}
}

// get is empty until Prometheus listens.
func (p prometheus) get(path string) gjson.Result {
	request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, "http://"+p.address+"/api/v1/"+path, nil)
	require.NoError(p.t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return gjson.Result{}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	return gjson.ParseBytes(body)
}

func (p prometheus) query(expression string) gjson.Result {
	answer := p.get("query?query=" + url.QueryEscape(expression))
	require.NotEqual(p.t, "error", answer.Get("status").Str, "%s: %s", expression, answer.Get("error"))
	return answer.Get("data.result")
}

func TestEveryQueryFindsDataInAPrometheusThatScrapesAReplica(t *testing.T) {
	t.Parallel()
	program := testbed.Tool(t, "prometheus")
	b := testbed.New(t)
	replica := b.Start(testbed.Env{"OUTPUTS": "snapshots"}, snapshots.New())
	p, published := startPrometheus(t, program, replica.URL), 0
	awaitData := func(expression string) (result gjson.Result) {
		b.Eventually("data for "+expression, func() bool {
			if result = p.query(expression); result.Get(`#(value.1!="NaN")`).Exists() {
				return true
			}
			published++
			b.Publish(testbed.Article(0, published, `"type":"Unlisted"`))
			b.Await(b.Publish(testbed.Article(published, 1)))
			return false
		})
		return result
	}

	dashboard := gjson.Parse(read(t, dashboardFile))
	variables := strings.NewReplacer("$job", job, "$namespace", "news", "$__rate_interval", "1m")
	targets := dashboard.Get("panels.#.targets|@flatten").Array()
	require.NotEmpty(t, targets)
	for _, target := range targets {
		result := awaitData(variables.Replace(target.Get("expr").Str))
		for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(target.Get("legendFormat").Str, -1) {
			assert.NotEmpty(t, result.Get("0.metric."+label[1]).Str, "the legend of %s", target.Get("expr"))
		}
	}
	for _, variable := range dashboard.Get(`templating.list.#(type=="query")#.query`).Array() {
		parts := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(variables.Replace(variable.Str))
		assert.NotEmpty(t, awaitData(parts[1]).Get("0.metric."+parts[2]).Str, variable.Str)
	}

	// An alert finds nothing while all is well, so a misspelt name shows only in its selectors.
	for _, a := range alerts(t) {
		p.query(a.Expr)
		for _, selector := range regexp.MustCompile(`\w+{[^}]+}`).FindAllString(a.Expr, -1) {
			awaitData(selector)
		}
	}
	assert.Empty(t, p.query(`ALERTS{alertstate="firing"}`).Array())
	b.Send(newsroom.Event{Topic: b.ContentTopic, Value: []byte("no event")})
	awaitData(`ALERTS{alertstate="firing", alertname="CombinerDeadLetters"}`)

	metrics, manual := string(replica.Get("/metrics").Body), read(t, "../../docs/monitoring.md")
	assert.NotRegexp(t, `[0-9a-f]{8}-[0-9a-f]{4}-`, metrics, "no label holds a UUID")
	for _, name := range regexp.MustCompile(`# TYPE (combiner_\w+)`).FindAllStringSubmatch(metrics, -1) {
		assert.Contains(t, manual, "`"+name[1]+"`")
	}
}
