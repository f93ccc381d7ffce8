package backup

const (
	filesTable  = `backup_files`
	createFiles = `CREATE TABLE IF NOT EXISTS ` + filesTable + ` (name TEXT PRIMARY KEY, body BLOB)`
	addFile     = `INSERT OR REPLACE INTO ` + filesTable + ` (name, body) VALUES ($1, $2)`
	fileAfter   = `SELECT name, body FROM ` + filesTable + ` WHERE name > $1 AND name < $2 ORDER BY name LIMIT 1`

	// resendDependants is for the documents that were removed after the backup. The rows of their dependants are
	// from before that, and would take a target that comes back for one that consumers still have.
	resendDependants = `INSERT INTO queue (kind, key) SELECT DISTINCT 'resend', dependant FROM edges
		WHERE target IN (SELECT key FROM queue WHERE kind = 'hide') ON CONFLICT DO NOTHING`
)
