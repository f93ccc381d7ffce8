package faults

import (
	"context"
	"errors"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"post-publication-combiner/test/testbed"
)

// faultsBeforeUpgrade leave an earlier release with work half done, and then upgrade it.
var faultsBeforeUpgrade = []fault{
	{"kill a replica of the earlier release", brief, (*site).killReplica},
	{"crash the earlier release's database", brief, func(s *site) { s.restart(s.postgres) }},
	{"upgrade", long, (*site).upgrade},
}

// buildRelease compiles the service as it was at a commit.
func buildRelease(t *testing.T, commit string) (binary string) {
	folder := t.TempDir()
	archive, binary := filepath.Join(folder, "source.tar"), filepath.Join(folder, "release")
	for _, command := range [][]string{
		{"git", "-C", testbed.Root(), "archive", "--output", archive, commit},
		{"tar", "-x", "-f", archive, "-C", folder},
		{"go", "build", "-C", folder, "-o", binary, "."},
	} {
		output, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	return binary
}

// startEarlier has the site run an earlier release, which has no change feed, until it is upgraded.
func (s *site) startEarlier(binary string) {
	s.binary, s.upgradeTo = binary, s.binary
	s.env = testbed.Env{"OUTPUTS": strings.TrimSuffix(s.bed.Env["OUTPUTS"], ",messages")}
}

// upgrade replaces the replicas one by one, so that both releases run side by side for a while.
func (s *site) upgrade() {
	s.binary, s.env = s.upgradeTo, nil
	s.mu.Lock()
	earlier := slices.Clone(s.serving)
	s.mu.Unlock()
	for _, replica := range earlier {
		s.add().Ready()
		s.pause(3)
		s.mu.Lock()
		s.serving = slices.DeleteFunc(s.serving, func(serving *testbed.Process) bool { return serving == replica })
		s.mu.Unlock()
		require.NoError(s.bed.T, replica.Ready().Stop())
	}
}

// restore takes the running replicas' database back by some seconds of traffic.
func (s *site) restore() {
	backup := filepath.Join(s.bed.T.TempDir(), "backup")
	_, err := s.bed.Run(s.binary, nil, "backup", backup)
	require.NoError(s.bed.T, err)
	s.pause(4)
	if *builtIn { // A restore regains only the writes that Kafka has.
		s.world.publishing.Lock()
		defer s.world.publishing.Unlock()
		s.awaitAnnounced()
	}
	_, err = s.bed.Run(s.binary, nil, "restore", backup)
	require.NoError(s.bed.T, err)
}

func (s *site) awaitAnnounced() {
	s.until("the store's announcements", func(context.Context, *kgo.Client) error {
		status := s.anyReplica().Admin(http.MethodGet, "/admin/status", "")
		if status.Status != http.StatusOK || status.Get("databaseError").Exists() || status.Get(`pending.#(kind=="announce")`).Exists() {
			return errors.New(string(status.Body))
		}
		return nil
	})
}
