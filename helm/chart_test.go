// Package helm_test renders the chart with the real Helm.
package helm_test

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/test/testbed"
)

const (
	chart      = "./post-publication-combiner"
	everything = "--values=testdata/everything.yaml"
	original   = "--values=testdata/original.yaml"
	postgres   = "--set=env.DATABASE_URL=postgres://combiner@db.example/combiner"
	pod        = "Deployment.0.spec.template.spec."
	container  = pod + "containers.0."
)

func helm(t *testing.T, arguments ...string) (string, error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), testbed.Tool(t, "helm"), arguments...)
	command.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	output, err := command.CombinedOutput()
	return string(output), err
}

func template(t *testing.T, arguments ...string) (string, error) {
	t.Helper()
	return helm(t, append([]string{"template", "combiner", chart, "--namespace=news", "--kube-version=1.30.0"}, arguments...)...)
}

// render gives the objects as JSON, in a list for each kind.
func render(t *testing.T, arguments ...string) gjson.Result {
	t.Helper()
	output, err := template(t, arguments...)
	require.NoError(t, err, output)
	kinds := map[string][]any{}
	for decoder := yaml.NewDecoder(strings.NewReader(output)); ; {
		var object map[string]any
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err, output)
		kinds[object["kind"].(string)] = append(kinds[object["kind"].(string)], object)
	}
	encoded, err := json.Marshal(kinds)
	require.NoError(t, err)
	return gjson.ParseBytes(encoded)
}

func expect(t *testing.T, objects gjson.Result, values map[string]string) {
	t.Helper()
	for path, want := range values {
		assert.Equal(t, want, objects.Get(path).String(), path)
	}
}

func TestTheChartLints(t *testing.T) {
	t.Parallel()
	for _, values := range []string{"--set=replicaCount=1", everything, original} {
		output, err := helm(t, "lint", "--strict", "--kube-version=1.30.0", chart, values)
		assert.NoError(t, err, output)
	}
}

func TestByDefaultOneLockedDownReplicaRunsOnAVolume(t *testing.T) {
	t.Parallel()
	objects := render(t)
	expect(t, objects, map[string]string{
		"@keys": `["ConfigMap","Deployment","PersistentVolumeClaim","PodDisruptionBudget","Service"]`, "Deployment.0.spec.replicas": "1",
		"Deployment.0.spec.strategy.type":                                       "Recreate",
		pod + `volumes.#(name=="data").persistentVolumeClaim.claimName`:         objects.Get("PersistentVolumeClaim.0.metadata.name").Str,
		container + `volumeMounts.#(name=="data").mountPath`:                    objects.Get("ConfigMap.0.data.DATA_DIR").Str,
		`PersistentVolumeClaim.0.metadata.annotations.helm\.sh/resource-policy`: "keep",
		container + "livenessProbe.httpGet.path":                                "/__live",
		container + "readinessProbe.httpGet.path":                               "/__ready",
		container + "resources.limits.memory":                                   "256Mi",
		container + "securityContext.readOnlyRootFilesystem":                    "true",
		pod + "securityContext.runAsNonRoot":                                    "true",
		"Service.0.spec.selector.app": objects.Get(
			"Deployment.0.spec.template.metadata.labels.app").Str,
	})
	const drainSeconds = 20
	assert.Greater(t, objects.Get(pod+"terminationGracePeriodSeconds").Int(),
		objects.Get(container+"lifecycle.preStop.sleep.seconds").Int()+drainSeconds)
}

func TestValuesThatWouldSplitOrLoseStateAreRefused(t *testing.T) {
	t.Parallel()
	const two = "--set=replicaCount=2"
	for cause, arguments := range map[string][]string{
		"replicaCount above 1 needs DATABASE_URL": {two, "--set=env.DATABASE_URL= "},
		"needs an s3:// PUBLIC_BUCKET_URL for recipes": {two, postgres, `--set=env.OUTPUTS=search\, Recipes`,
			"--set=env.BUCKET_URL=s3://private"},
		"needs an s3:// BUCKET_URL for snapshots": {two, postgres, "--set=env.OUTPUTS=snapshots",
			"--set=env.BUCKET_URL=file:///data/private"},
		"persistence.enabled=false needs DATABASE_URL":  {"--set=persistence.enabled=false"},
		"=false needs an s3:// BUCKET_URL for fronts":   {"--set=persistence.enabled=false", postgres, "--set=env.OUTPUTS=fronts"},
		"env.BUCKET_URL is a folder outside the volume": {"--set=env.BUCKET_URL=file:///data/../tmp/private"},
		"needs an s3:// PUBLIC_BUCKET_URL for pages":    {two, postgres, "--set=env.OUTPUTS=pages", "--set=env.PAGES_MIRROR=true"},
		"needs env.PUBLIC_PORT":                         {"--set=ingress.enabled=true,ingress.host=www.example.com"},
		"needs ingress.host":                            {"--set=ingress.enabled=true,env.PUBLIC_PORT=8081"},
		"another than env.PORT":                         {"--set=env.PUBLIC_PORT=8080"},
		"env.DATA_DIR":                                  {"--set=env.DATA_DIR=./data"},
		"OUTPUTS decides": {
			"--set=envValueFrom.OUTPUTS.configMapKeyRef.name=a,envValueFrom.OUTPUTS.configMapKeyRef.key=b"},
		"needs policies":                {"--set=openPolicyAgentSidecar.enabled=true"},
		"needs serviceMonitor.enabled":  {"--set=prometheusRule.enabled=true"},
		"terminationGracePeriodSeconds": {"--set=terminationGracePeriodSeconds=20"},
		"replicas":                      {"--set=replicas=2"},
	} {
		output, err := template(t, arguments...)
		require.Error(t, err, cause)
		assert.Contains(t, output, cause)
	}
}

func TestAPolicyAgentInThePodNeedsTheSidecar(t *testing.T) {
	t.Parallel()
	for address, refused := range map[string]bool{
		"http://LocalHost:8181": true, "http://127.0.0.2": true, "http://[::1]:8181/": true, "http://localhost.example:8181": false,
		"http://opa:8181": false,
	} {
		output, _ := template(t, "--set-literal=env.OPEN_POLICY_AGENT_ADDRESS="+address)
		assert.Equal(t, refused, strings.Contains(output, "enable openPolicyAgentSidecar"), address)
	}
}

func TestTheIngressLeadsOnlyToThePublicPort(t *testing.T) {
	t.Parallel()
	const public = `Service.#(metadata.name=="combiner-public").spec.`
	expect(t,
		render(t, "--set=env.PUBLIC_PORT=8081,env.SITE_URL=https://WWW.example.com:443/,ingress.enabled=true,ingress.tlsSecretName=site"),
		map[string]string{
			"ConfigMap.0.data.PUBLIC_PORT":                                 "8081",
			container + `ports.#(name=="public").containerPort`:            "8081",
			public + "ports.#.targetPort":                                  `["public"]`,
			`Service.#(metadata.name=="combiner").spec.ports.#.targetPort`: `["http"]`,
			"Ingress.0.spec.rules.#.host":                                  `["www.example.com"]`,
			"Ingress.0.spec.tls.0.secretName":                              "site",
			"Ingress.0.spec.rules.0.http.paths.#.backend.service.name":     `["combiner-public"]`,
		})
}

func TestOnlyAPodWithStateOfItsOwnGetsAVolume(t *testing.T) {
	t.Parallel()
	expect(t, render(t, postgres, "--set=replicaCount=2", `--set=env.OUTPUTS=pages\,search`),
		map[string]string{"PersistentVolumeClaim": "", "Deployment.0.spec.strategy.rollingUpdate.maxUnavailable": "0"})
	expect(t, render(t, postgres, "--set=env.OUTPUTS=recipes", "--set=env.PUBLIC_BUCKET_URL=file:///data/feed"),
		map[string]string{"PersistentVolumeClaim.#": "1", "Deployment.0.spec.strategy.type": "Recreate"})
	expect(t, render(t, "--set=persistence.existingClaim=restored"),
		map[string]string{"PersistentVolumeClaim": "", pod + "volumes.0.persistentVolumeClaim.claimName": "restored"})
}

func TestSecretsAreOnlyInSecrets(t *testing.T) {
	t.Parallel()
	objects := render(t, everything)
	assert.NotContains(t, objects.Raw, "-secret")
	expect(t, objects, map[string]string{
		"Secret.0.data.@keys": "" +
			`["API_KEYS","DRAFT_CONTENT_URL","FASTLY_API_KEY","KAFKA_SASL_PASSWORD"]`,
		container + "envFrom.1.secretRef.name":                                objects.Get("Secret.0.metadata.name").Str,
		container + `env.#(name=="DATABASE_URL").valueFrom.secretKeyRef.name`: "postgres",
		`ConfigMap.#(metadata.name=="combiner").data.KAFKA_TLS`:               "true",
	})
}

func TestAChangedSettingSecretOrPolicyRollsThePods(t *testing.T) {
	t.Parallel()
	checksum := func(change string) string {
		return render(t, everything, "--set="+change).Get("Deployment.0.spec.template.metadata.annotations.checksum/config").Str
	}
	unchanged := checksum("replicaCount=3")
	assert.Equal(t, unchanged, checksum("replicaCount=4"))
	for _, change := range []string{"env.LOG_LEVEL=DEBUG", "env.API_KEYS=desk:new",
		"openPolicyAgentSidecar.policies.ingest=package other"} {
		assert.NotEqual(t, unchanged, checksum(change), change)
	}
}

func TestTheOriginalsValuesReachTheServiceAsTheyAre(t *testing.T) {
	t.Parallel()
	objects := render(t, original)
	var c config.Config
	require.NoError(t, config.Read(config.Environment(func(name string) string {
		return objects.Get("ConfigMap.0.data." + name).Str
	}), c.Settings()))
	require.NoError(t, c.Validate())
	assert.Equal(t, []string{"Article", "Clip", "", ""}, c.ContentTypes)
	assert.Equal(t, 1_000_000, c.Kafka.LagTolerance)
	assert.Equal(t, "/internal/{uuid}?unrollContent=true", c.Internal.Endpoint)
	assert.Empty(t, c.Kafka.ClusterARN)
	assert.EqualValues(t, c.Port, objects.Get(container+"ports.0.containerPort").Int())
	expect(t, objects, map[string]string{
		"Deployment.0.spec.selector.matchLabels": `{"app":"combiner"}`, "Service.0.metadata.labels.hasHealthcheck": "true",
		pod + "serviceAccountName": "combiner-account",
	})
}

func TestThePolicyAgentIsASidecarOnLoopback(t *testing.T) {
	t.Parallel()
	objects := render(t, everything)
	expect(t, objects, map[string]string{
		pod + "initContainers.0.restartPolicy": "Always", pod + `initContainers.0.args.#(%"--addr*")`: "--addr=127.0.0.1:8181",
		`ConfigMap.#(metadata.name=="combiner").data.OPEN_POLICY_AGENT_ADDRESS`: "http://127.0.0.1:8181",
		`ConfigMap.#(metadata.name=="combiner-policies").data.ingest\.rego`:     "package ingest\n\ncontent := {\"skip\": false}\n",
		pod + `volumes.#(name=="policies").configMap.name`:                      "combiner-policies",
	})
}

func TestTheChartBundlesItsDashboardAndAlertsForItsOwnJob(t *testing.T) {
	t.Parallel()
	objects := render(t, everything)
	dashboard, err := os.ReadFile(chart + "/files/dashboard.json")
	require.NoError(t, err)
	assert.JSONEq(t, string(dashboard), objects.Get(`ConfigMap.#(metadata.name=="combiner-dashboard").data.*`).Str)
	assert.True(t, objects.Get("ServiceMonitor.0.spec.endpoints.0.honorLabels").Bool())

	rules := objects.Get("PrometheusRule.0.spec")
	require.NotEmpty(t, rules.Get("groups.0.rules").Array())
	for _, rule := range rules.Get("groups.0.rules").Array() {
		assert.Contains(t, rule.Get("expr").Str, `job="combiner", namespace="news"`)
		assert.Contains(t, rule.Get("annotations.runbook_url").Str, "https://docs.example/runbook#")
	}
	file := filepath.Join(t.TempDir(), "rules.yaml")
	require.NoError(t, os.WriteFile(file, []byte(rules.Raw), 0o600))
	output, err := exec.CommandContext(t.Context(), testbed.Tool(t, "promtool"), "check", "rules", file).CombinedOutput()
	assert.NoError(t, err, "%s", output)
}
