package murmur_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"post-publication-combiner/internal/murmur"
)

func TestAKeyGoesToThePartitionThatAnotherClientChooses(t *testing.T) {
	other := kgo.StickyKeyPartitioner(nil).ForTopic("topic")
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.SliceOfN(rapid.Byte(), 1, 50).Draw(t, "key")
		partitions := rapid.IntRange(1, 500).Draw(t, "partitions")
		assert.EqualValues(t, other.Partition(&kgo.Record{Key: key}, partitions), murmur.Hash(key)%int64(partitions))
	})
}
