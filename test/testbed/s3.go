package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/fileblob" // For Bucket.
	_ "gocloud.dev/blob/s3blob"   // For Bucket.
)

// S3 starts SeaweedFS on loopback until the test ends, and returns the URLs of two empty prefixes of a bucket.
// env is what a spawned process needs to use them; this process is given the same. It takes about 16 s, nearly all idle.
func S3(t testing.TB) (publicURL, privateURL string, env Env) {
	t.Helper()
	env = Env{
		"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret", "AWS_REGION": "us-east-1",
		"AWS_EC2_METADATA_DISABLED": "true",
		"AWS_SESSION_TOKEN":         "", "AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
	for name, value := range env {
		require.NoError(t, os.Setenv(name, value)) //nolint:usetesting // t.Setenv rules out t.Parallel, and every test sets the same.
	}
	address := "s3://newsroom?use_path_style=true&endpoint=" + startSeaweed(t, env)
	bucket := Bucket(t, address)
	var client *s3.Client
	require.True(t, bucket.As(&client))
	Eventually(t, "SeaweedFS to take a file", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		_, _ = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new("newsroom")}) // It fails where an earlier try has made it.
		// SeaweedFS takes one file, and holds up the next until it has run for 15 s.
		return bucket.WriteAll(ctx, "probe", []byte("1"), nil) == nil && bucket.WriteAll(ctx, "probe", []byte("2"), nil) == nil
	})
	return address + "&prefix=public/", address + "&prefix=private/", env
}

func startSeaweed(t testing.TB, env Env) (endpoint string) {
	t.Helper()
	weed, dir := Tool(t, "weed"), t.TempDir()
	identities := filepath.Join(dir, "identities.json")
	require.NoError(t, os.WriteFile(identities,
		fmt.Appendf(nil, `{"identities":[{"name":"test","actions":["Admin"],"credentials":[{"accessKey":%q,"secretKey":%q}]}]}`,
			env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"]), 0o600))
	args := []string{
		"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.raftHashicorp",
		"-master.electionTimeout=200ms",
		"-master.heartbeatInterval=50ms", "-master.volumeSizeLimitMB=256", "-volume.max=64", "-volume.minFreeSpace=0", "-filer", "-s3",
		"-s3.config=" + identities,
		"-s3.port.iceberg=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
	}
	parts := []string{"master", "volume", "filer", "s3"}
	first := FreePorts(t, 2*len(parts))
	for i, part := range parts {
		port, grpc := first+2*i, first+2*i+1
		args, endpoint = append(args, fmt.Sprintf("-%s.port=%d", part, port), fmt.Sprintf("-%s.port.grpc=%d", part, grpc)),
			fmt.Sprint("http://127.0.0.1:", port)
		t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, grpc)) }) // No flag moves it.
	}
	//nolint:noctx // It must outlive the replicas, which stop after the test's context ends.
	command, log := exec.Command(weed, args...), new(logBuffer)
	command.Dir, command.Env, command.Stdout, command.Stderr = dir, []string{"HOME=" + dir, "TMPDIR=" + dir}, log, log
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill() // It fails only where it has ended.
		_ = command.Wait()
		if text := log.String(); t.Failed() {
			t.Logf("the end of SeaweedFS's log:\n%s", text[max(0, len(text)-1000):])
		}
	})
	return endpoint
}

// Bucket opens a file:// or s3:// URL until the test ends, to see what a CDN or another team would.
func Bucket(t testing.TB, address string) *blob.Bucket {
	t.Helper()
	if strings.HasPrefix(address, "s3:") {
		address += "&response_checksum_validation=when_required" // Otherwise the SDK logs every read.
	}
	bucket, err := blob.OpenBucket(t.Context(), address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = bucket.Close() })
	return bucket
}
