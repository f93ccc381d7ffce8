package outputs_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/testbed"
	"post-publication-combiner/outputs"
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
			bucket, ctx := testbed.Bucket(t, address(t)), t.Context()
			file := func(body string) outputs.File { return outputs.File{Key: "a/b/c.json", Body: []byte(body)} }

			require.NoError(t, outputs.Replace(ctx, bucket, file("1"), ""))
			require.ErrorIs(t, outputs.Replace(ctx, bucket, file("late"), ""), outputs.ErrReplaced)
			first, err := outputs.Stat(ctx, bucket, "a/b/c.json")
			require.NoError(t, err)
			require.NoError(t, outputs.Replace(ctx, bucket, file("22"), first.ETag))
			require.ErrorIs(t, outputs.Replace(ctx, bucket, file("late"), first.ETag), outputs.ErrReplaced)
			ended, end := context.WithCancel(ctx)
			end()
			require.Error(t, outputs.Put(ended, bucket, file("abandoned")))
			body, etag, err := outputs.Read(ctx, bucket, "a/b/c.json", 100)
			require.NoError(t, err)
			assert.Equal(t, "22", string(body))

			removal := outputs.File{Key: "a/b/c.json"}
			require.ErrorIs(t, outputs.Replace(ctx, bucket, removal, first.ETag), outputs.ErrReplaced)
			require.ErrorIs(t, outputs.Replace(ctx, bucket, removal, ""), outputs.ErrReplaced)
			require.NoError(t, outputs.Replace(ctx, bucket, removal, etag))
			require.ErrorIs(t, outputs.Replace(ctx, bucket, removal, etag), outputs.ErrReplaced)
			require.ErrorIs(t, outputs.Replace(ctx, bucket, file("late"), etag), outputs.ErrReplaced)
			require.NoError(t, outputs.Replace(ctx, bucket, removal, ""))

			for i := range 3 {
				require.NoError(t, outputs.Put(ctx, bucket, outputs.File{Key: fmt.Sprint("a/b/", i), Body: body}))
			}
			require.NoError(t, outputs.Remove(ctx, bucket, "a/b/1"))
			require.NoError(t, outputs.Remove(ctx, bucket, "a/b/1"), "it is gone already")
			keys, err := outputs.Keys(ctx, bucket, "a/")
			require.NoError(t, err)
			assert.Equal(t, []string{"a/b/0", "a/b/2"}, keys)
		})
	}
}

func TestOneOfRivalWritersOfAFolderSucceeds(t *testing.T) {
	t.Parallel()
	bucket := testbed.Bucket(t, "file://"+t.TempDir()+"?metadata=skip&no_tmp_dir=1")
	for range 10 {
		_, etag, err := outputs.Read(t.Context(), bucket, "a", 1)
		require.NoError(t, err)
		var rivals sync.WaitGroup
		var written atomic.Int32
		for range 8 {
			rivals.Go(func() {
				if err := outputs.Replace(t.Context(), bucket, outputs.File{Key: "a", Body: []byte("1")}, etag); err != nil {
					assert.ErrorIs(t, err, outputs.ErrReplaced)
				} else {
					written.Add(1)
				}
			})
		}
		rivals.Wait()
		require.EqualValues(t, 1, written.Load())
	}
}
