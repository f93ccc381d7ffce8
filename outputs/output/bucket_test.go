package output_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/test/testbed"
)

func TestAReplicaWithAnotherBucketExitsAndNamesTheSetting(t *testing.T) {
	for _, setting := range []string{"PUBLIC_BUCKET_URL", "BUCKET_URL"} {
		t.Run(setting, func(t *testing.T) {
			bed := newBed(t)
			own := bed.UseFolder(setting)
			r := bed.Start(nil, new(probe))
			r.Idle()
			bed.Inject(bed.CombinedTopic, message(t, 1, 1, "one"))
			r.Idle()
			require.NoError(t, r.Stop())

			err := bed.Launch(testbed.Env{setting: "file://" + t.TempDir()}, new(probe)).Exit()
			require.Error(t, err)
			assert.True(t, strings.HasPrefix(err.Error(), setting+" is not the bucket"), err)

			moved := t.TempDir()
			require.NoError(t, os.CopyFS(moved, os.DirFS(own.Path)))
			r = bed.Start(testbed.Env{setting: "file://" + moved}, new(probe))
			bed.Inject(bed.CombinedTopic, message(t, 1, 2, "two"))
			r.Idle()
			assert.Equal(t, "one two", state(r, 1, "state"), "a copy is the same bucket")
		})
	}
}

func TestBadBucketAndCDNSettingsStopTheStart(t *testing.T) {
	bed := newBed(t)
	dir := t.TempDir()
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(dir, link))
	const inside, s3 = "BUCKET_URL is inside PUBLIC_BUCKET_URL", "s3://news?endpoint=http://127.0.0.1:1&anonymous=true&region=x"
	for _, c := range []struct{ public, private, want string }{
		{"file://" + dir, "file://" + dir + "/", inside},
		{"file://" + dir, "file://" + dir + "?prefix=drafts", inside},
		{"file://" + dir + "?prefix=/a", "file://" + dir + "/a/b", inside},
		{"file://" + dir, "file://" + link + "/drafts", inside},
		{"file://" + bed.Env["DATA_DIR"], "", inside},
		{s3, s3 + "&prefix=drafts/", inside},
		{"file://feed/public", "", "PUBLIC_BUCKET_URL: a folder is written"},
		{"", strings.Replace(s3, "news", "news/drafts", 1), "BUCKET_URL: a place within an S3 bucket is written"},
		{"", "ftp://127.0.0.1/drafts", "BUCKET_URL"},
	} {
		require.ErrorContains(t, bed.Launch(testbed.Env{"PUBLIC_BUCKET_URL": c.public, "BUCKET_URL": c.private}, new(probe)).Exit(), c.want,
			c)
	}
	bed.UseCDN()
	require.ErrorContains(t, bed.Launch(testbed.Env{"FASTLY_API_KEY": ""}, new(probe)).Exit(),
		"CDN_HOST and FASTLY_API_KEY must be set together")
	require.ErrorContains(t, bed.Launch(testbed.Env{"CDN_HOST": "cdn.example/recipes"}, new(probe)).Exit(), "CDN_HOST")
}

func TestAPrefixIsAFolderHoweverItIsWritten(t *testing.T) {
	bed := newBed(t)
	dir := t.TempDir()
	r := bed.Start(testbed.Env{"PUBLIC_BUCKET_URL": "file://" + dir + "?prefix=stage",
		"BUCKET_URL": "file://" + dir + "?prefix=/stage-drafts/"}, new(probe))
	bed.Inject(bed.CombinedTopic, message(t, 1, 1, "one"))
	r.Idle()
	assert.FileExists(t, filepath.Join(dir, "stage", "recipes", ".bucket-id"))
	assert.FileExists(t, filepath.Join(dir, "stage-drafts", ".bucket-id"))
}
