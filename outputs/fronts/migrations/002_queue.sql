-- Pressings, edits and the index's changes move to the one queue. The core's 002_queue.sql says why PostgreSQL keeps the tables.
-- What stays of front_pressings keeps late writers out: claim is the token of the latest pressing, and free the earliest start of the next.
{{if .Postgres}}
-- The lock waits for changes to the index that have not seen the follower.
LOCK TABLE search_documents IN SHARE MODE;
CREATE TRIGGER copy_to_queue AFTER INSERT OR UPDATE OF stamp ON search_changes FOR EACH ROW EXECUTE FUNCTION copy_to_queue('''indexed'', uuid, 0');
CREATE TRIGGER copy_to_queue AFTER INSERT OR UPDATE OF touched ON front_pressings
FOR EACH ROW WHEN (NEW.touched) EXECUTE FUNCTION copy_to_queue('''press:'' || stage, path, 0');
-- Unlike other jobs, an edit keeps its time: it is followed up once its write must have ended.
CREATE FUNCTION copy_edit_to_queue() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO queue (kind, key, seq, priority, due, latest) VALUES ('front-edit', NEW.file, NEW.token, 1, NEW.due, NEW.due);
    RETURN NULL;
END $$;
CREATE TRIGGER copy_to_queue AFTER INSERT ON front_edits FOR EACH ROW EXECUTE FUNCTION copy_edit_to_queue();
-- The release's timers pass over rows that it has not made.
ALTER TABLE front_pressings ALTER due SET DEFAULT 9000000000000000;
INSERT INTO queue (kind, key) SELECT 'indexed', uuid FROM search_changes WHERE EXISTS (SELECT FROM search_followers) ON CONFLICT DO NOTHING;
{{end}}
INSERT INTO search_followers VALUES ('fronts') ON CONFLICT DO NOTHING;
INSERT INTO queue (kind, key, seq, priority, due, latest) SELECT 'front-edit', file, token, 1, due, due FROM front_edits;
INSERT INTO queue (kind, key, priority, due, latest, error)
SELECT 'press:' || stage, path, CASE WHEN touched THEN 0 ELSE 1 END, due, due, failure FROM front_pressings;
{{if not .Postgres}}
DROP TABLE front_edits;
DROP INDEX front_pressings_by_due;
ALTER TABLE front_pressings DROP COLUMN due;
ALTER TABLE front_pressings DROP COLUMN touched;
ALTER TABLE front_pressings DROP COLUMN failure;
{{end}}
