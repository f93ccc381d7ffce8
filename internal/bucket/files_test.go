package bucket_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/test/testbed"
)

func TestFilesBehaveAlikeInAFolderAndOnS3(t *testing.T) {
	t.Parallel()
	for kind, address := range map[string]func(*testing.T) string{
		"folder": func(t *testing.T) string { return "file://" + t.TempDir() + "?metadata=skip&no_tmp_dir=1" },
		"S3": func(t *testing.T) string {
			public, _, _ := testbed.S3(t)
			return public
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			place := address(t)
			files, ctx := testbed.Bucket(t, place), t.Context()
			if kind == "S3" {
				aMissingBucketIsAnOutage(t, testbed.Bucket(t, strings.Replace(place, "s3://", "s3://no-", 1)))
			}
			file := func(body string) bucket.File { return bucket.File{Key: "a/b/c.json", Body: []byte(body)} }

			require.NoError(t, bucket.Replace(ctx, files, file("1"), ""))
			require.ErrorIs(t, bucket.Replace(ctx, files, file("late"), ""), bucket.ErrReplaced)
			first, err := bucket.Stat(ctx, files, "a/b/c.json")
			require.NoError(t, err)
			require.NoError(t, bucket.Replace(ctx, files, file("22"), first.ETag))
			require.ErrorIs(t, bucket.Replace(ctx, files, file("late"), first.ETag), bucket.ErrReplaced)
			ended, end := context.WithCancel(ctx)
			end()
			require.Error(t, bucket.Put(ended, files, file("abandoned")))
			body, etag, err := bucket.Read(ctx, files, "a/b/c.json", 100)
			require.NoError(t, err)
			assert.Equal(t, "22", string(body))

			removal := bucket.File{Key: "a/b/c.json"}
			require.ErrorIs(t, bucket.Replace(ctx, files, removal, first.ETag), bucket.ErrReplaced)
			require.ErrorIs(t, bucket.Replace(ctx, files, removal, ""), bucket.ErrReplaced)
			require.NoError(t, bucket.Replace(ctx, files, removal, etag))
			require.ErrorIs(t, bucket.Replace(ctx, files, removal, etag), bucket.ErrReplaced)
			require.ErrorIs(t, bucket.Replace(ctx, files, file("late"), etag), bucket.ErrReplaced)
			require.NoError(t, bucket.Replace(ctx, files, removal, ""))

			for i := range 3 {
				require.NoError(t, bucket.Put(ctx, files, bucket.File{Key: fmt.Sprint("a/b/", i), Body: body}))
			}
			require.NoError(t, bucket.Remove(ctx, files, "a/b/1"))
			require.NoError(t, bucket.Remove(ctx, files, "a/b/1"), "it is gone already")
			keys, err := bucket.Keys(ctx, files, "a/")
			require.NoError(t, err)
			assert.Equal(t, []string{"a/b/0", "a/b/2"}, keys)
		})
	}
}

func aMissingBucketIsAnOutage(t *testing.T, files *blob.Bucket) {
	_, _, read := bucket.Read(t.Context(), files, "a", 1)
	_, stat := bucket.Stat(t.Context(), files, "a")
	for _, err := range []error{read, stat, bucket.Remove(t.Context(), files, "a"), bucket.Replace(t.Context(), files, bucket.File{Key: "a"}, "etag")} {
		assert.ErrorContains(t, err, "NoSuchBucket")
		assert.False(t, bucket.Missing(err))
	}
}

func TestOneOfRivalWritersOfAFolderSucceeds(t *testing.T) {
	t.Parallel()
	files := testbed.Bucket(t, "file://"+t.TempDir()+"?metadata=skip&no_tmp_dir=1")
	for range 10 {
		_, etag, err := bucket.Read(t.Context(), files, "a", 1)
		require.NoError(t, err)
		var rivals sync.WaitGroup
		var written atomic.Int32
		for range 8 {
			rivals.Go(func() {
				if err := bucket.Replace(t.Context(), files, bucket.File{Key: "a", Body: []byte("1")}, etag); err != nil {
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
