// Package internal has no code. Its folders are the bottom of the program: Kafka, the databases and their tables, the job queue,
// buckets, the CDN, settings and the memory budget. They import nothing above them but the formats and the types of the rules.
package internal
