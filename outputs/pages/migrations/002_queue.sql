-- Documents whose report is to be renewed move to the one queue. The core's 002_queue.sql says why PostgreSQL keeps the table.
{{if .Postgres}}
CREATE TRIGGER copy_to_queue AFTER INSERT ON page_rivals FOR EACH ROW EXECUTE FUNCTION copy_to_queue('''page-report'', uuid, 0');
{{end}}
INSERT INTO queue (kind, key) SELECT DISTINCT 'page-report', uuid FROM page_rivals;
{{if not .Postgres}}
DROP TABLE page_rivals;
{{end}}
