package recipes_test

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/test/testbed"
)

var feedSize = flag.Int("recipes", 50_000, "size of the benchmark's feed")

// BenchmarkFeed has recipes whose UIDs and article ids are UUIDs.
func BenchmarkFeed(b *testing.B) {
	const perArticle = 5
	articles := *feedSize / perArticle
	bed := testbed.New(b)
	bed.Env["OUTPUTS"] = "recipes"
	k := &kitchen{Bed: bed, bucket: bed.UseFolder("PUBLIC_BUCKET_URL")}
	process := bed.Spawn(testbed.Build(b), nil).Ready()
	k.Replica = process.Replica
	messages := make([]*model.Combination, articles)
	for n := range messages {
		dishes := make([]string, perArticle)
		for i := range dishes {
			dishes[i] = recipe(string(testbed.ID(n*perArticle+i)), "Dish")
		}
		messages[n] = message(b, n, 1, model.TriggerReindex, dishes...)
	}
	k.Inject(k.ForcedTopic, messages...)
	for !k.admin(http.MethodGet, "/admin/status").Idle() {
		time.Sleep(2 * time.Second)
	}
	filling, _ := process.Usage()
	require.Len(b, checksums(k.Get(indexPath).Body), articles*perArticle)

	// Each edit comes right after an edition, which is the worst moment.
	revision := 1
	b.Run("EditToIndex", func(b *testing.B) {
		var route, bucket time.Duration
		for b.Loop() {
			revision++
			since, start := k.Do(http.MethodHead, indexPath, "").Header.Get("Last-Modified"), time.Now()
			file := k.indexTime()
			k.Publish(article(articles, revision, recipe("soup", fmt.Sprint("Soup ", revision))))
			k.Eventually("the route", func() bool {
				return k.Do(http.MethodHead, indexPath, "", "If-Modified-Since", since).Status == http.StatusOK
			})
			route = max(route, time.Since(start))
			k.Eventually("the bucket", func() bool { return k.indexTime().After(file) })
			bucket = max(bucket, time.Since(start))
		}
		b.ReportMetric(route.Seconds(), "worst-s-to-route")
		b.ReportMetric(bucket.Seconds(), "worst-s-to-bucket")
		_, peak := process.Usage()
		b.ReportMetric(peak, "peak-MiB")
		b.ReportMetric(float64(filling.Microseconds())/float64(*feedSize), "CPU-µs/recipe-stored")
	})
	b.Run("UnchangedPoll", func(b *testing.B) {
		since := k.Do(http.MethodHead, indexPath, "").Header.Get("Last-Modified")
		b.SetParallelism(16)
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				status := k.Get(indexPath, "If-Modified-Since", since, "Accept-Encoding", "gzip").Status
				if status != http.StatusNotModified {
					b.Errorf("an unchanged poll got %d", status)
				}
			}
		})
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "polls/s")
	})
}

func (k *kitchen) indexTime() time.Time {
	info, err := os.Stat(filepath.Join(k.bucket.Path, indexPath))
	require.NoError(k.T, err)
	return info.ModTime()
}
