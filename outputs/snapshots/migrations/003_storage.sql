{{if .Postgres}}
-- These values are compressed already. PostgreSQL would spend longer on trying again than on storing them.
ALTER TABLE snapshot_documents ALTER live SET STORAGE EXTERNAL;
ALTER TABLE snapshots ALTER live SET STORAGE EXTERNAL, ALTER preview SET STORAGE EXTERNAL;
-- Only replicas of the first release use this column, so a backup does not have it.
ALTER TABLE snapshot_cursor ALTER asked SET DEFAULT 0;
{{else}}
SELECT 1; -- SQLite's driver needs a statement.
{{end}}
