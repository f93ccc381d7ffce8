package recipes_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/messages"
	"post-publication-combiner/test/testbed"
)

func TestATakedownOrADeleteRemovesEveryVersionEvenWithRecipeErrors(t *testing.T) {
	for name, query := range map[string]string{"recipes": "?only=recipes", "document": "", "delete": ""} {
		t.Run(name, func(t *testing.T) {
			k := newKitchen(t).open()
			takedown := "/admin/takedowns/" + string(testbed.ID(1)) + query
			k.Publish(article(2, 1, recipe("cake", "Cake")))
			k.Await(k.Publish(article(1, 1, recipe("bread", "Bread"), recipe("soup", "Soup"))))
			k.Publish(article(1, 2, recipe("soup", "Better soup"), broken))
			cake := k.shows("Bread", "Cake", "Better soup")[1]
			require.Len(t, k.bucket.Names(contentPath), 4)

			if name == "delete" {
				k.Delete(testbed.ID(1), 3)
			} else {
				require.Equal(t, http.StatusNoContent, k.admin(http.MethodPut, takedown).Status)
				k.Publish(article(1, 3, recipe("soup", "Better soup"), broken))
			}
			k.shows("Cake")
			require.Equal(t, []string{cake}, k.bucket.Names(contentPath))

			require.Equal(t, http.StatusNoContent, k.admin(http.MethodDelete, takedown).Status)
			k.Publish(article(1, 4, recipe("soup", "Soup")))
			k.shows("Cake", "Soup")
		})
	}
}

func TestATakedownThatTheFeedNeverSawStillRemovesWhatCameBeforeIt(t *testing.T) {
	k := newKitchen(t).open()
	k.Publish(article(1, 1, recipe("bread", "Bread"), recipe("cake", "Cake"), recipe("soup", "Harmful soup")))
	before := k.shows("Bread", "Cake", "Harmful soup")
	require.NoError(t, k.Stop())

	without := k.Start(testbed.Env{"OUTPUTS": "messages"}, messages.New())
	takedown := "/admin/takedowns/" + string(testbed.ID(1))
	require.Equal(t, http.StatusNoContent, without.Admin(http.MethodPut, takedown, "").Status)
	require.Equal(t, http.StatusNoContent, without.Admin(http.MethodDelete, takedown, "").Status)
	k.Await(k.Publish(article(1, 2, recipe("bread", "Bread"), recipe("soup", "Safe soup"), broken)))
	without.Idle()
	require.NoError(t, without.Stop())

	k.open().shows("Bread", "Safe soup")
	assert.False(t, k.has(before[1]) || k.has(before[2]), "neither has its hour of grace")
}

func TestAMessageFromBeforeATakedownPublishesNothingWhileThatIsInForce(t *testing.T) {
	k := newKitchen(t).open()
	require.Equal(t, http.StatusNoContent, k.admin(http.MethodPut, "/admin/takedowns/"+string(testbed.ID(1))+"?only=recipes").Status)
	k.Inject(k.CombinedTopic, message(t, 1, 1, model.TriggerContent, recipe("soup", "Soup")))
	k.shows()
	assert.Empty(t, k.bucket.Names(contentPath))
}

func TestPurgesFollowWhatTheyAnnounce(t *testing.T) {
	k := newKitchen(t)
	cdn := k.UseCDN()
	k.open().shows()
	quiet := len(cdn.Purges())
	cdn.Answer(func(p testbed.Purge) int {
		served, stored := k.Get(p.Path), k.bucket.Read(p.Path)
		if strings.HasSuffix(p.Path, "/index.json") {
			assert.Equal(t, p.Soft, len(checksums(served.Body)) == 1, "the route")
			assert.Equal(t, p.Soft, len(checksums(stored)) == 1, "the bucket")
		} else {
			assert.Equal(t, []bool{p.Soft, p.Soft}, []bool{served.Status == http.StatusOK, stored != nil})
		}
		return http.StatusOK
	})
	k.Publish(article(1, 1, recipe("soup", "Soup")))
	content := contentPath + k.shows("Soup")[0]
	k.Delete(testbed.ID(1), 2)
	k.shows()
	var want []testbed.Purge
	for _, path := range []string{content, indexPath, "/recipes/v1/index.json", "/recipes/v2/index.json", "/recipes/v3/index.json"} {
		want = append(want, testbed.Purge{Path: path, Soft: true, Status: 200}, testbed.Purge{Path: path, Status: 200})
	}
	assert.Subset(t, cdn.Purges()[quiet:], want)
	assert.Subset(t, want, cdn.Purges()[quiet:], "a purge may be repeated, but there is no other")
}

func TestAStoryThatIsNoLongerPublicTakesItsRecipesWithIt(t *testing.T) {
	k := newKitchen(t).open()
	k.Inject(k.CombinedTopic, message(t, 1, 1, model.TriggerContent, recipe("soup", "Soup")))
	sums := k.shows("Soup")
	expired := message(t, 1, 2, model.TriggerContent, recipe("soup", "Soup"))
	expired.Content,
		_ = model.ParseDocument(expired.Content.With("webTitle", []byte(`"Soups"`)).With("isExpired", []byte("true")).Append(nil))
	k.Inject(k.CombinedTopic, expired)
	k.shows()
	k.Idle()
	assert.False(t, k.has(sums[0]))
}

func TestARemovalReachesTheBucketWhileOtherContentCannot(t *testing.T) {
	k := newKitchen(t).open()
	k.Publish(article(1, 1, templated))
	k.Publish(article(2, 1, recipe("soup", "Soup")))
	soup := k.shows("Pie", "Soup")[1]
	// A folder in its file's place keeps the next version of the soup from being written.
	blocked := filepath.Join(k.bucket.Path, contentPath, message(t, 2, 2, "", recipe("soup", "Better soup")).Recipes[0].Checksum)
	require.NoError(t, os.MkdirAll(filepath.Join(blocked, "full"), 0o755))
	k.Publish(article(2, 2, recipe("soup", "Better soup")))
	k.Eventually("the edit to fail", func() bool { return strings.Contains(k.Log(), "A job failed") })

	takedown := "/admin/takedowns/" + string(testbed.ID(1))
	require.Equal(t, http.StatusNoContent, k.admin(http.MethodPut, takedown).Status)
	k.Eventually("the takedown", func() bool { return k.admin(http.MethodGet, takedown).Get("inForce").Bool() })
	for _, folder := range []string{"", "/v1", "/v2", "/v3"} {
		assert.Equal(t, []string{soup}, checksums(k.bucket.Read("/recipes"+folder+"/index.json")), folder)
	}
	isRetry := func(name string) bool { return name == "."+filepath.Base(blocked)+".tmp" }
	assert.ElementsMatch(t, []string{soup, filepath.Base(blocked)}, slices.DeleteFunc(k.bucket.Names(contentPath), isRetry))

	require.NoError(t, os.RemoveAll(blocked))
	k.shows("Better soup")
}

func TestAMessageFromBeforeADeletePublishesNothing(t *testing.T) {
	k := newKitchen(t)
	core := k.Start(testbed.Env{"OUTPUTS": ""})
	k.Await(k.Publish(article(1, 1, recipe("soup", "Soup"))))
	k.Await(k.Delete(testbed.ID(1), 2))
	require.NoError(t, core.Stop())
	cdn := k.UseCDN()
	k.open().shows()
	for _, purge := range cdn.Purges() {
		assert.NotContains(t, purge.Path, contentPath)
	}
}

func TestListedContentIsNeverSaidToBeMissing(t *testing.T) {
	k := newKitchen(t).open()
	k.Publish(article(1, 1, recipe("soup", "Soup")))
	k.Publish(article(2, 1, recipe("cake", "Cake")))
	sums := k.shows("Cake", "Soup")
	k.Publish(article(1, 2, recipe("soup", "Better soup")))
	listed := k.shows("Cake", "Better soup")[1]
	// The feed has not heard of the first article's removal. The second has come back since its own.
	k.Exec(fmt.Sprintf(`UPDATE documents SET removed_at = version + 1 WHERE uuid = '%s'`, testbed.ID(1)))
	k.Exec(fmt.Sprintf(`UPDATE documents SET removed_at = version - 1 WHERE uuid = '%s'`, testbed.ID(2)))

	k.Eventually("the removal to be overdue", func() bool { return k.Get(contentPath+sums[1]).Status == http.StatusNotFound })
	assert.Equal(t, http.StatusServiceUnavailable, k.Get(contentPath+listed).Status)
	assert.Equal(t, http.StatusOK, k.Get(contentPath+sums[0]).Status)
}
