package output_test

import (
	"testing"

	"post-publication-combiner/test/testbed"
)

func TestMain(m *testing.M) { testbed.RunMostlyIdle(m) }
