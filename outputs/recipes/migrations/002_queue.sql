-- Changed recipes move to the one queue. The core's 002_queue.sql says why PostgreSQL keeps the table.
{{if .Postgres}}
CREATE TRIGGER copy_to_queue AFTER INSERT ON recipe_changes FOR EACH ROW EXECUTE FUNCTION copy_to_queue('''recipe'', uid, 0');
{{end}}
INSERT INTO queue (kind, key) SELECT DISTINCT 'recipe', uid FROM recipe_changes;
{{if not .Postgres}}
DROP TABLE recipe_changes;
{{end}}
