// Package migrations tests that work which the first release's outputs have queued moves to the one queue.
package migrations
