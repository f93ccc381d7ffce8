package sqldb

// PostgreSQL's sessions.
const (
	applicationName = "post-publication-combiner"
	// These keep a frozen replica from blocking the others.
	idleInTransactionTimeout = "5s"
	lockTimeout              = "6s"

	backendPID = `SELECT pg_backend_pid()`
	isReadOnly = `SELECT current_setting('transaction_read_only') = 'on'`

	// beginPooled starts each transaction behind a pooler, which keeps no setting of a session. It also ends a session
	// that a failover has left read-only, which the pooler would go on lending out.
	beginPooled = `SELECT set_config('idle_in_transaction_session_timeout', '` + idleInTransactionTimeout + `', true),
		set_config('lock_timeout', '` + lockTimeout + `', true),
		CASE WHEN current_setting('transaction_read_only') = 'on' THEN pg_terminate_backend(pg_backend_pid()) END`

	ownSessions = `pg_stat_activity WHERE datname = current_database() AND usename = current_user AND application_name = current_setting('application_name')`
	// A replica that froze halfway through sending a group is not idle, so no time-out ends its session.
	endFrozenSessions = `SELECT pg_terminate_backend(pid) FROM ` + ownSessions + `
		AND wait_event IN ('ClientRead', 'ClientWrite') AND backend_xid IS NOT NULL AND state_change < now() - interval '5 seconds'`
	isWorkingLong = `SELECT EXISTS (SELECT FROM ` + ownSessions + `
		AND state = 'active' AND wait_event_type IS DISTINCT FROM 'Client' AND xact_start < now() - interval '3 seconds')`
)

// SQLite's files.
const (
	// Every commit is synced. Checkpoints are spaced out, so that a page written often is copied once.
	sqlitePragmas = "_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=temp_store(MEMORY)" +
		"&_pragma=wal_autocheckpoint(8000)&_pragma=journal_size_limit(67108864)&_pragma=secure_delete(ON)"
	// The writer waits only briefly for readers before it empties the log, since nothing is written meanwhile.
	emptyLog    = `PRAGMA wal_checkpoint(TRUNCATE)`
	waitBriefly = `PRAGMA busy_timeout = 100`
	waitAsUsual = `PRAGMA busy_timeout = 10000`
	countPages  = `PRAGMA page_count`
	readPage    = `SELECT data FROM sqlite_dbpage WHERE pgno = $1`
	writePage   = `UPDATE sqlite_dbpage SET data = $2 WHERE pgno = $1`
	// touchFile writes one page, and changes nothing.
	touchFile = `PRAGMA user_version = 0`
)

// Migrations. The lock and the table are those of the goose library, with which the first release migrates.
const lockMigrations = `SELECT pg_advisory_xact_lock(4097083626)`

func createVersions(owner string, words dialect) string {
	return `CREATE TABLE IF NOT EXISTS migrations_` + owner + ` (id ` + words.Serial + `, version_id BIGINT NOT NULL,
		is_applied BOOLEAN NOT NULL, tstamp TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP)`
}

func currentVersion(owner string) string {
	return `SELECT coalesce(max(version_id), 0) FROM migrations_` + owner
}

func addVersion(owner string) string {
	return `INSERT INTO migrations_` + owner + ` (version_id, is_applied) VALUES ($1, TRUE)`
}
