// Package faults holds the promise against three real replicas on real Kafka, PostgreSQL and S3, while they are
// killed, frozen and added, the servers crash or lose data, and upstream fails. It has only tests; docs/testing.md says how to run them.
package faults
