package testbed

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Root is the project's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Build compiles the service, and returns the binary's path.
func Build(t testing.TB) string {
	t.Helper()
	binary, err := BuildIn(t.Context(), t.TempDir())
	require.NoError(t, err)
	return binary
}

// BuildIn is Build for a TestMain.
func BuildIn(ctx context.Context, folder string) (string, error) {
	binary := filepath.Join(folder, "post-publication-combiner")
	output, err := exec.CommandContext(ctx, "go", "build", "-C", Root(), "-o", binary, ".").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return binary, nil
}

// Run runs a command of a binary to its end, with only the bed's settings and env. An error has what the command complained of.
func (b *Bed) Run(binary string, env Env, args ...string) (output string, err error) {
	ctx, cancel := context.WithTimeout(b.T.Context(), 2*Timeout)
	defer cancel()
	command := exec.CommandContext(ctx, binary, args...)
	var complaint strings.Builder
	command.Env, command.Stderr = b.settings(env).list(), &complaint
	printed, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, &complaint)
	}
	return string(printed), err
}

func (e Env) list() (variables []string) {
	for name, value := range e {
		variables = append(variables, name+"="+value)
	}
	return variables
}

// Process is a replica that can be killed, frozen and measured.
type Process struct {
	*Replica
	process *os.Process
}

// Spawn runs a binary from Build with only the bed's settings and env. It does not wait.
func (b *Bed) Spawn(binary string, env Env, args ...string) *Process {
	b.T.Helper()
	port := strconv.Itoa(FreePort(b.T))
	command := exec.Command(binary, args...) //nolint:noctx // Stop ends it.
	log := new(logBuffer)
	command.Env, command.Dir, command.Stdout, command.Stderr = append(b.settings(env).list(), "PORT="+port), b.Env["DATA_DIR"], log, log
	require.NoError(b.T, command.Start())

	p := &Process{b.newReplica(), command.Process}
	p.URL, p.log, p.stop = "http://127.0.0.1:"+port, log, func() {
		p.Signal(syscall.SIGTERM)
		p.Signal(syscall.SIGCONT)
	}
	go func() {
		defer close(p.exited)
		p.err = command.Wait()
	}()
	return p
}

// Ready waits until the process answers requests.
func (p *Process) Ready() *Process {
	p.t.Helper()
	p.awaitReady()
	return p
}

// Signal does not wait, and does nothing once the process has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.process.Signal(signal) }

// Usage is the CPU time so far and the peak resident memory. It needs Linux.
func (p *Process) Usage() (cpu time.Duration, peakMiB float64) {
	p.t.Helper()
	read := func(name string) []byte {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.process.Pid, name))
		require.NoError(p.t, err)
		return text
	}
	_, afterName, _ := bytes.Cut(read("stat"), []byte(") "))
	_, peak, _ := bytes.Cut(read("status"), []byte("VmHWM:"))
	var user, system, kib int64
	_, err := fmt.Sscan(string(bytes.Join(append(bytes.Fields(afterName)[11:13], peak), []byte(" "))), &user, &system, &kib)
	require.NoError(p.t, err)
	return time.Duration(user+system) * 10 * time.Millisecond, float64(kib) / 1024
}
