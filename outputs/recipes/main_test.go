package recipes_test

import (
	"testing"

	"post-publication-combiner/internal/testbed"
)

func TestMain(m *testing.M) { testbed.RunMostlyIdle(m) }
