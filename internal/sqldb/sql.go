package sqldb

import (
	"strconv"
	"strings"
)

// PostgreSQL's sessions.
const (
	applicationName = "post-publication-combiner"
	// These keep a frozen replica from blocking the others.
	idleInTransactionTimeout = "5s"
	lockTimeout              = "6s"

	takeLock   = `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`
	backendPID = `SELECT pg_backend_pid()`
	// currentSnapshot names the transactions that have ended, in every database of the server.
	currentSnapshot = `SELECT pg_current_snapshot()::text`
	isReadOnly      = `SELECT current_setting('transaction_read_only') = 'on'`

	// beginPooled starts each transaction behind a pooler, which keeps no setting of a session. It also ends a session
	// that a failover has left read-only, which the pooler would go on lending out.
	beginPooled = `SELECT set_config('idle_in_transaction_session_timeout', '` + idleInTransactionTimeout + `', true),
		set_config('lock_timeout', '` + lockTimeout + `', true),
		CASE WHEN current_setting('transaction_read_only') = 'on' THEN pg_terminate_backend(pg_backend_pid()) END`

	ownSessions = `pg_stat_activity WHERE datname = current_database() AND usename = current_user
		AND application_name = current_setting('application_name')`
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
	// dataVersion changes, for one connection, with each commit of any other.
	dataVersion = `PRAGMA data_version`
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

// Copying.
const (
	vacuumInto = `VACUUM INTO $1`
	quickCheck = `PRAGMA quick_check(1)`
	listTables = `SELECT name, type = 'virtual' FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'virtual')
		AND name NOT LIKE 'sqlite\_%' ESCAPE '\' AND name NOT LIKE 'migrations\_%' ESCAPE '\' ORDER BY name`
	listColumns        = `SELECT name, type, "notnull" <> 0 FROM pragma_table_info($1)`
	listSequenceResets = `SELECT format('SELECT setval(%L, coalesce(max(%I), 0) + 1, false) FROM %I',
		pg_get_serial_sequence(quote_ident(table_name), column_name), column_name, table_name)
		FROM information_schema.columns WHERE table_schema = current_schema() AND is_identity = 'YES'`
	withoutTimeouts = `SELECT set_config('idle_in_transaction_session_timeout', '10min', true), set_config('lock_timeout', '0', true),
		set_config('statement_timeout', '0', true)`
	// SQLite sorts an index's terms by their documents, which takes more room than memory has.
	sortOnDisk   = `PRAGMA temp_store = FILE`
	sortInMemory = `PRAGMA temp_store = MEMORY`
)

func listVersionTables(postgres bool) string {
	if postgres {
		return `SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema() AND tablename LIKE 'migrations\_%'`
	}
	return `SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'migrations\_%' ESCAPE '\'`
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func columnList(table Table) string {
	names := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		names[i] = quoted(column.Name)
	}
	return strings.Join(names, ", ")
}

func clearTables(tables []Table, postgres bool) (statements []string) {
	var names []string
	for _, table := range tables {
		names = append(names, quoted(table.Name))
		statements = append(statements, `DELETE FROM `+quoted(table.Name))
	}
	if postgres {
		return []string{`TRUNCATE ` + strings.Join(names, ", ")}
	}
	return statements
}

// openTerms lets FTS5's index be read, since its table keeps no text.
func openTerms(table Table) string {
	return `CREATE VIRTUAL TABLE temp.` + quoted(table.Name+"_read") + ` USING fts5vocab(main, ` + quoted(table.Name) + `, instance)`
}

func selectRows(table Table, postgres bool) string {
	switch {
	case !table.Terms:
		return `SELECT ` + columnList(table) + ` FROM ` + quoted(table.Name)
	case postgres:
		return `SELECT rowid, array_to_string(tsvector_to_array(terms), ' ') FROM ` + quoted(table.Name) + ` ORDER BY rowid`
	}
	return `SELECT doc, group_concat(term, ' ') FROM temp.` + quoted(table.Name+"_read") + ` GROUP BY doc`
}

// insertRows numbers its parameters only for PostgreSQL, since SQLite's driver takes quadratic time to match numbers.
func insertRows(table Table, count int, postgres bool) string {
	rows, number := make([]string, count), 0
	for i := range rows {
		values := make([]string, len(table.Columns))
		for j := range values {
			number++
			values[j] = "?"
			if postgres {
				values[j] = "$" + strconv.Itoa(number)
			}
		}
		if table.Terms && postgres {
			values[1] = `array_to_tsvector(string_to_array(` + values[1] + `, ' '))`
		}
		rows[i] = "(" + strings.Join(values, ", ") + ")"
	}
	return `INSERT INTO ` + quoted(table.Name) + ` (` + columnList(table) + `) VALUES ` + strings.Join(rows, ", ")
}
