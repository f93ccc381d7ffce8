package recipes_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"post-publication-combiner/outputs/recipes"
	"post-publication-combiner/test/testbed"
)

func TestAnUnreachableBucketCatchesUpAfterARestart(t *testing.T) {
	k := newKitchen(t).open()
	k.Publish(article(1, 1, recipe("soup", "Soup")))
	soup := k.shows("Soup")[0]
	k.bucket.Break()
	k.Delete(testbed.ID(1), 2)
	k.Publish(article(2, 1, recipe("bread", "Bread")))
	k.Eventually("the routes to go on", func() bool {
		return k.Get(byUID+"/bread").Status == http.StatusFound && k.Get(contentPath+soup).Status == http.StatusNotFound
	})
	k.Eventually("the log to say so", func() bool { return strings.Contains(k.Log(), "A job failed") })
	require.NoError(t, k.Stop())
	k.bucket.Mend()
	assert.Equal(t, k.open().shows("Bread"), k.bucket.Names(contentPath))
}

func TestARebuildMendsTheBucketAndIsNoChangeToApps(t *testing.T) {
	k := newKitchen(t).open()
	k.Publish(article(1, 1, recipe("bread", "Bread"), recipe("soup", "Soup")))
	sums, before := k.shows("Bread", "Soup"), k.Get(indexPath)
	require.NoError(t, os.Remove(filepath.Join(k.bucket.Path, indexPath)))
	require.NoError(t, os.Rename(filepath.Join(k.bucket.Path, contentPath, sums[0]), filepath.Join(k.bucket.Path, contentPath, "stray")))

	assert.Equal(t, http.StatusUnauthorized, k.Do(http.MethodPost, "/admin/recipes/index", "").Status)
	k.Eventually("the rebuild", func() bool { return k.admin(http.MethodPost, "/admin/recipes/index").Status == http.StatusNoContent })
	assert.Equal(t, before.Body, k.bucket.Read(indexPath))
	assert.ElementsMatch(t, sums, k.bucket.Names(contentPath))
	assert.Equal(t, http.StatusNotModified, k.Get(indexPath, "If-Modified-Since", before.Header.Get("Last-Modified")).Status)
}

// app polls the feed, and checks what every app may rely on.
type app struct {
	t *testing.T
	// read gives a nil body for what is not there.
	read     func(path string) (body []byte, modified time.Time)
	index    []byte
	modified time.Time
	editions int
}

func (a *app) poll() {
	index, modified := a.read(indexPath)
	if index == nil || bytes.Equal(index, a.index) {
		return
	}
	require.Greater(a.t, modified.Unix(), a.modified.Unix(), "a changed index would get a 304")
	a.index, a.modified, a.editions = index, modified, a.editions+1
	for _, sum := range checksums(index) {
		content, _ := a.read(contentPath + sum)
		require.Equal(a.t, sum, checksum(content), "listed content is there")
	}
}

func fromBucket(t *testing.T, bucket *blob.Bucket) *app {
	return &app{t: t, read: func(path string) (body []byte, modified time.Time) {
		// A read may break off while the file is being replaced.
		testbed.Eventually(t, "the bucket to answer for "+path, func() bool {
			reader, err := bucket.NewReader(t.Context(), path[1:], nil)
			if body = nil; err != nil {
				return gcerrors.Code(err) == gcerrors.NotFound
			}
			defer reader.Close()
			body, err = io.ReadAll(reader)
			modified = reader.ModTime()
			return err == nil
		})
		return body, modified
	}}
}

// fromReplicas sends each request to the next of them.
func fromReplicas(t *testing.T, replicas []*testbed.Replica) *app {
	turn := 0
	return &app{t: t, read: func(path string) ([]byte, time.Time) {
		turn++
		answer := replicas[turn%len(replicas)].Get(path)
		require.Equal(t, http.StatusOK, answer.Status, path)
		modified, _ := http.ParseTime(answer.Header.Get("Last-Modified")) // Content has none.
		return answer.Body, modified
	}}
}

func TestAppsStayInStepWithTheRoutesAndWithS3DuringQuickEdits(t *testing.T) {
	t.Parallel()
	public, _, _ := testbed.S3(t)
	bed, bucket := testbed.New(t), testbed.Bucket(t, public)
	bed.Env["OUTPUTS"], bed.Env["PUBLIC_BUCKET_URL"] = "recipes", public
	replicas := []*testbed.Replica{bed.Start(nil, recipes.New())}
	if bed.Env["DATABASE_URL"] != "" {
		replicas = append(replicas, bed.Start(nil, recipes.New()))
	}
	routes, cdn := fromReplicas(t, replicas), fromBucket(t, bucket)
	revision := 0
	bed.Eventually("several editions", func() bool {
		revision++
		bed.Publish(article(revision%5, revision, recipe(fmt.Sprint("dish-", revision%7), fmt.Sprint("Dish ", revision%3))))
		routes.poll()
		cdn.poll()
		return cdn.editions >= 5
	})
	replicas[0].Idle()
	routes.poll()
	cdn.poll()
	assert.Equal(t, string(routes.index), string(cdn.index))
	assert.Len(t, checksums(cdn.index), 5)
	for key, caching := range map[string]string{indexPath: "max-age=300", contentPath + checksums(cdn.index)[0]: "immutable"} {
		attributes, err := bucket.Attributes(t.Context(), key[1:])
		require.NoError(t, err)
		assert.Equal(t, "application/json", attributes.ContentType)
		assert.Contains(t, attributes.CacheControl, caching)
	}
}

func TestAnIndexThatArrivesLateDoesNotReplaceANewerOne(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.NeedPostgres()
	public, _, _ := testbed.S3(t)
	address, err := url.Parse(public)
	require.NoError(t, err)
	s3, err := url.Parse(address.Query().Get("endpoint"))
	require.NoError(t, err)

	var hold atomic.Bool
	held, proxy := make(chan *http.Request, 1), httputil.NewSingleHostReverseProxy(s3)
	relay := bed.Serve(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut || !strings.HasSuffix(r.URL.Path, indexPath) || !hold.Swap(false) {
			proxy.ServeHTTP(w, r)
			return
		}
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		late := r.Clone(context.WithoutCancel(r.Context()))
		late.Body = io.NopCloser(bytes.NewReader(body))
		held <- late
		<-r.Context().Done()
	})
	bed.Env["OUTPUTS"], bed.Env["PUBLIC_BUCKET_URL"] = "recipes", strings.Replace(public, s3.String(), relay, 1)
	bed.Start(nil, recipes.New())
	r := bed.Start(nil, recipes.New())
	r.Idle()

	hold.Store(true)
	bed.Publish(article(1, 1, recipe("soup", "Soup")))
	bed.Eventually("a replica to send the index", func() bool { return len(held) == 1 })
	bed.Delete(testbed.ID(1), 2)
	r.Idle()
	answer := httptest.NewRecorder()
	proxy.ServeHTTP(answer, <-held)
	assert.Equal(t, http.StatusPreconditionFailed, answer.Code)
	cdn := fromBucket(t, testbed.Bucket(t, public))
	cdn.poll()
	assert.Contains(t, string(cdn.index), `"recipes":[]`)
}
