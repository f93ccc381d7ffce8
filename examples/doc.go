// Package examples holds the consumers that docs/consumers.md shows, one in each folder, and the test that runs them.
package examples
