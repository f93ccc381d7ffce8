// Package simulation tests the promise by running the real rules and processor through seeded histories of faults.
//
// The database, the queue, Kafka and upstream are stand-ins in memory, and time is virtual. Each of their operations
// takes a time that follows from the seed, so the seed fixes how everything interleaves, and a failure replays exactly.
// One history in a hundred has the real store on SQLite in place of the database's stand-in.
package simulation
