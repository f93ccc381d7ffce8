package bucket_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob/fileblob"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/test/testbed"
)

func open(t testing.TB, address string) *bucket.Bucket {
	setting := &bucket.Setting{URL: address}
	files, err := setting.Open(t.Context(), "")
	require.NoError(t, err)
	t.Cleanup(func() { _ = setting.Close() })
	return files
}

func replacing(file bucket.File, etag string) bucket.File {
	file.Replaces = etag
	return file
}

func TestFilesBehaveAlikeInAFolderAndOnS3(t *testing.T) {
	t.Parallel()
	for kind, address := range map[string]func(*testing.T) string{
		"folder": func(t *testing.T) string { return "file://" + t.TempDir() },
		"S3": func(t *testing.T) string {
			public, _, _ := testbed.S3(t)
			return public
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			place := address(t)
			files, ctx := open(t, place), t.Context()
			if kind == "S3" {
				aMissingBucketIsAnOutage(t, open(t, strings.Replace(place, "s3://", "s3://no-", 1)))
			}
			file := func(body string) bucket.File { return bucket.File{Key: "a/b/c.json", Body: []byte(body)} }

			require.NoError(t, files.Replace(ctx, replacing(file("1"), "")))
			require.ErrorIs(t, files.Replace(ctx, replacing(file("late"), "")), bucket.ErrReplaced)
			first, err := files.Stat(ctx, "a/b/c.json")
			require.NoError(t, err)
			require.NoError(t, files.Replace(ctx, replacing(file("22"), first.ETag)))
			require.ErrorIs(t, files.Replace(ctx, replacing(file("late"), first.ETag)), bucket.ErrReplaced)
			ended, end := context.WithCancel(ctx)
			end()
			require.Error(t, files.Put(ended, file("abandoned")))
			body, etag, err := files.Read(ctx, "a/b/c.json", 100)
			require.NoError(t, err)
			assert.Equal(t, "22", string(body))

			removal := bucket.File{Key: "a/b/c.json"}
			require.ErrorIs(t, files.Replace(ctx, replacing(removal, first.ETag)), bucket.ErrReplaced)
			require.ErrorIs(t, files.Replace(ctx, replacing(removal, "")), bucket.ErrReplaced)
			require.NoError(t, files.Replace(ctx, replacing(removal, etag)))
			require.ErrorIs(t, files.Replace(ctx, replacing(removal, etag)), bucket.ErrReplaced)
			require.ErrorIs(t, files.Replace(ctx, replacing(file("late"), etag)), bucket.ErrReplaced)
			require.NoError(t, files.Replace(ctx, replacing(removal, "")))

			for i := range 3 {
				require.NoError(t, files.Put(ctx, bucket.File{Key: fmt.Sprint("a/b/", i), Body: body}))
			}
			require.NoError(t, files.Put(ctx, bucket.File{Key: "a/b/1"}))
			require.NoError(t, files.Put(ctx, bucket.File{Key: "a/b/1"}), "it is gone already")
			keys, err := files.Keys(ctx, "a/")
			require.NoError(t, err)
			assert.Equal(t, []string{"a/b/0", "a/b/2"}, keys)
		})
	}
}

func aMissingBucketIsAnOutage(t *testing.T, files *bucket.Bucket) {
	_, _, read := files.Read(t.Context(), "a", 1)
	_, stat := files.Stat(t.Context(), "a")
	removal := bucket.File{Key: "a", Replaces: "etag"}
	for _, err := range []error{read, stat, files.Put(t.Context(), removal), files.Replace(t.Context(), removal)} {
		assert.ErrorContains(t, err, "NoSuchBucket")
	}
}

func TestOneOfRivalWritersOfAFolderSucceeds(t *testing.T) {
	t.Parallel()
	files := open(t, "file://"+t.TempDir())
	for range 10 {
		_, etag, err := files.Read(t.Context(), "a", 1)
		require.NoError(t, err)
		var rivals sync.WaitGroup
		var written atomic.Int32
		for range 8 {
			rivals.Go(func() {
				if err := files.Replace(t.Context(), replacing(bucket.File{Key: "a", Body: []byte("1")}, etag)); err != nil {
					assert.ErrorIs(t, err, bucket.ErrReplaced)
				} else {
					written.Add(1)
				}
			})
		}
		rivals.Wait()
		require.EqualValues(t, 1, written.Load())
	}
}

func TestAFolderFindsTheFilesThatGocloudHasWritten(t *testing.T) {
	t.Parallel()
	top, ctx := t.TempDir(), t.Context()
	earlier, err := fileblob.OpenBucket(top, &fileblob.Options{NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
	require.NoError(t, err)
	defer earlier.Close()
	files := open(t, "file://"+top)
	keys := []string{"../out", "a/../../b", "café/a b", "tab\there", "twice//over", "wait.../c", "x__0x2f__y", "z__0xg__", "zz/"}
	for _, key := range keys {
		require.NoError(t, earlier.WriteAll(ctx, key, []byte(key), nil))
		body, _, err := files.Read(ctx, key, 100)
		require.NoError(t, err)
		assert.Equal(t, key, string(body))
	}
	listed, err := files.Keys(ctx, "")
	require.NoError(t, err)
	assert.Equal(t, keys, listed)
}

func TestTheNextWriteOrRemovalOfAKeyClearsWhatACrashHasLeft(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	files := open(t, "file://"+top)
	for _, next := range []struct {
		body []byte
		want []string
	}{{[]byte("corrected"), []string{"page"}}, {nil, nil}} {
		require.NoError(t, os.WriteFile(filepath.Join(top, ".page.tmp"), []byte("libel"), 0o600))
		require.NoError(t, files.Put(t.Context(), bucket.File{Key: "page", Body: next.body}))
		keys, err := files.Keys(t.Context(), "")
		require.NoError(t, err)
		assert.Equal(t, next.want, keys)
	}
}

func TestAFoldersURLWithAnUnknownParameterIsRefused(t *testing.T) {
	t.Parallel()
	_, err := (&bucket.Setting{Name: "BUCKET_URL", URL: "file://" + t.TempDir() + "?prefx=a"}).Open(t.Context(), "")
	assert.ErrorContains(t, err, `BUCKET_URL: a folder's URL has no parameter "prefx"`)
}
