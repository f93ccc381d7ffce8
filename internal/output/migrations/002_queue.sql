-- Purges and files to be written move to the one queue. The core's 002_queue.sql says why PostgreSQL keeps the tables.
{{if .Postgres}}
CREATE TRIGGER copy_to_queue AFTER INSERT OR UPDATE OF stamp ON purges
FOR EACH ROW EXECUTE FUNCTION copy_to_queue('''purge'', path, CASE WHEN removed THEN -1 ELSE 0 END');
CREATE TRIGGER copy_to_queue AFTER INSERT OR UPDATE OF stamp ON marks
FOR EACH ROW EXECUTE FUNCTION copy_to_queue('''file:'' || mirror, name, 0');
{{end}}
INSERT INTO queue (kind, key, priority, attempts) SELECT 'purge', path, CASE WHEN removed THEN -1 ELSE 0 END, attempts FROM purges;
INSERT INTO queue (kind, key, size) SELECT 'file:' || mirror, name, size FROM marks;
{{if not .Postgres}}
DROP TABLE purges;
DROP TABLE marks;
{{end}}
