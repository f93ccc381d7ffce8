{{if .Postgres}}
-- These values are compressed already. PostgreSQL would spend longer on trying again than on storing them.
ALTER TABLE snapshot_documents ALTER live SET STORAGE EXTERNAL;
ALTER TABLE snapshots ALTER live SET STORAGE EXTERNAL, ALTER preview SET STORAGE EXTERNAL;
{{else}}
SELECT 1; -- SQLite's driver needs a statement.
{{end}}
