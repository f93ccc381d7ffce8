package backup

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASweepNeverTakesAScratchFolderThatIsBeingMade(t *testing.T) {
	root := t.TempDir()
	ctx, stop := context.WithCancel(t.Context())
	var sweeper sync.WaitGroup
	defer sweeper.Wait()
	defer stop()
	sweeper.Go(func() {
		for ctx.Err() == nil {
			assert.NoError(t, removeAbandonedIn(root))
		}
	})
	for range 500 {
		s, err := makeScratch(root)
		require.NoError(t, err)
		require.DirExists(t, s.path)
		require.NoError(t, s.remove())
	}
}
