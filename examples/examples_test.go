package examples

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/outputs/messages"
	"post-publication-combiner/test/testbed"
)

var names = []string{"feed", "webhook", "kafka"}

func TestTheManualShowsTheExamplesAsTheyAre(t *testing.T) {
	manual, err := os.ReadFile("../docs/consumers.md")
	require.NoError(t, err)
	for _, name := range names {
		source, err := os.ReadFile(filepath.Join(name, "main.go"))
		require.NoError(t, err)
		_, afterImports, _ := strings.Cut(string(source), "\n)\n\n")
		assert.Contains(t, string(manual), "```go\n"+afterImports+"```", name)
	}
}

func TestEachExampleGetsTheArchiveAndThenEachChange(t *testing.T) {
	folder := t.TempDir()
	built, err := exec.CommandContext(t.Context(), "go", "build", "-o", folder, "./...").CombinedOutput()
	require.NoError(t, err, "%s", built)
	bed := testbed.New(t)
	listen := fmt.Sprint("127.0.0.1:", testbed.FreePort(t))
	bed.Env["WEBHOOK_URLS"] = "http://" + listen
	bed.Env["WEBHOOK_SECRET"] = "whsec_" + base64.StdEncoding.EncodeToString(make([]byte, 32))
	bed.Env["API_KEYS"] += ",app:reader-of-messages:consume"
	service := bed.Start(nil, messages.New())
	bed.Await(bed.Publish(testbed.Article(1, 1)))

	env := testbed.Env{"COMBINER_URL": service.URL, "COMBINER_API_KEY": "reader-of-messages", "LISTEN": listen,
		"GROUP": bed.Group + "-example"}
	var consumers []*testbed.Process
	for _, name := range names {
		consumers = append(consumers, bed.Spawn(filepath.Join(folder, name), env))
	}
	allPrint := func(line string) {
		for i, consumer := range consumers {
			bed.Eventually(names[i]+" to print "+line, func() bool { return strings.Contains(consumer.Log(), string(testbed.ID(1))+line) })
		}
	}
	allPrint(" false Edition 1\n")
	bed.Publish(testbed.Article(1, 2))
	allPrint(" false Edition 2\n")
	bed.Delete(testbed.ID(1), 3)
	allPrint(" true \n")
	assert.Equal(t, 1, strings.Count(consumers[2].Log(), "Edition 1"), "the Kafka consumer passes over what the feed gave it")
}
