// Package corpus makes up an archive for benchmarks, the same every time.
// Its words and tags follow Zipf's law, as real ones do: the commonest are in nearly every document.
package corpus

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"post-publication-combiner/model"
	"post-publication-combiner/test/testbed"
)

// The numbers of distinct words, tags and sections.
const (
	Words    = 50_000
	Tags     = 2_000
	Sections = 20
)

// Word is the nth commonest, from 0.
func Word(n int) string {
	const consonants, vowels = "bdfgklmnprtvz", "aiou"
	var word []byte
	for n += len(consonants) * len(vowels); n > 0; n /= len(consonants) * len(vowels) {
		word = append(word, consonants[n%len(consonants)], vowels[n/len(consonants)%len(vowels)])
	}
	return string(word)
}

// Tag is the nth commonest, from 0.
func Tag(n int) string { return fmt.Sprint("topic/", n) }

// Section is the nth. All are equally large.
func Section(n int) string { return fmt.Sprint("section-", n) }

// Path is the base path of document n.
func Path(n int) string { return fmt.Sprint("/news/story-", n) }

// Message is a revision of document n, with about 350 words and 5 tags. Dates are in no order. members are as for testbed.Article.
func Message(n, revision int, members ...string) *model.Combination {
	random := rand.New(rand.NewPCG(uint64(n), 1))
	words, tags := rand.NewZipf(random, 1.1, 2, Words-1), rand.NewZipf(random, 1.1, 2, Tags-1)
	text := func(length int) string {
		list := make([]string, length)
		for i := range list {
			list[i] = Word(int(words.Uint64()))
		}
		return strings.Join(list, " ")
	}
	tag := func() string { return Tag(int(tags.Uint64())) }
	own := fmt.Sprintf(
		`"title":%q,"standfirst":%q,"byline":"News desk","body":"<p>%s</p>","basePath":%q,"sectionId":%q,"publishedDate":%q,`+
			`"tags":[%q,%q,%q,%q,%q]`,
		text(8), text(20), text(320), Path(n), Section(n%Sections), testbed.Stamp(-random.IntN(100_000_000)), tag(), tag(), tag(), tag(),
		tag())
	content, _ := model.ParseDocument(testbed.Article(n, revision, append([]string{own}, members...)...)) // Article has parsed it.
	return &model.Combination{UUID: testbed.ID(n), Version: int64(revision), Trigger: model.Trigger{Kind: model.TriggerContent},
		Content: content}
}

// Load sends documents from one number up to another to the outputs, and returns how many the index took in each second.
func Load(bed *testbed.Bed, replica *testbed.Replica, from, to int) (rate float64) {
	bed.T.Helper()
	const batch = 500
	indexed := func() int { return int(replica.Do(http.MethodGet, "/search?page-size=1", "").Get("total").Int()) }
	start := time.Now()
	for n := from; n < to; n += batch {
		var messages []*model.Combination
		for i := n; i < min(n+batch, to); i++ {
			messages = append(messages, Message(i, 1))
		}
		bed.Inject(bed.CombinedTopic, messages...)
	}
	for count, progress := 0, time.Now(); count < to; {
		time.Sleep(min(time.Second, time.Duration(to-count)*50*time.Microsecond)) // Counting is work too.
		if now := indexed(); now > count {
			count, progress = now, time.Now()
		}
		require.Less(bed.T, time.Since(progress), testbed.Timeout, "the index is stuck at %d documents", count)
	}
	return float64(to-from) / time.Since(start).Seconds()
}
