package backup

const (
	filesTable  = `backup_files`
	createFiles = `CREATE TABLE IF NOT EXISTS ` + filesTable + ` (name TEXT PRIMARY KEY, body BLOB)`
	addFile     = `INSERT OR REPLACE INTO ` + filesTable + ` (name, body) VALUES ($1, $2)`
	namesAfter  = `SELECT name FROM ` + filesTable + ` WHERE name > $1 AND name < $2 ORDER BY name LIMIT $3`
	fileNamed   = `SELECT body FROM ` + filesTable + ` WHERE name = $1`
)
