-- Changed drafts, and the time to list them next, move to the one queue. The core's 002_queue.sql says why PostgreSQL keeps the table.
{{if .Postgres}}
CREATE TRIGGER copy_to_queue AFTER INSERT OR UPDATE OF stamp ON snapshot_drafts FOR EACH ROW EXECUTE FUNCTION copy_to_queue('''draft'', uuid, 0');
{{end}}
INSERT INTO queue (kind, key, attempts) SELECT 'draft', uuid, attempts FROM snapshot_drafts;
INSERT INTO queue (kind, key, priority) VALUES ('draft-list', '', 1);
{{if not .Postgres}}
DROP TABLE snapshot_drafts;
ALTER TABLE snapshot_cursor DROP COLUMN asked;
{{end}}
