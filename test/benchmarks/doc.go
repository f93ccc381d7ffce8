// Package benchmarks measures the built binary from outside: throughput, latency, CPU and memory.
// It has only benchmarks; docs/performance.md has their commands and results.
package benchmarks
