-- The payloads of jobs that are too large for their rows in SQLite. PostgreSQL has the table for a backup's sake.
CREATE TABLE queue_parts (
    key   {{.Key}} NOT NULL,
    kind  {{.Key}} NOT NULL,
    seq   BIGINT NOT NULL,
    part  INTEGER NOT NULL,
    bytes {{.Bytes}} NOT NULL,
    PRIMARY KEY (key, kind, seq, part)
);

{{if .Postgres}}
CREATE FUNCTION delete_queue_parts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM queue_parts WHERE key = OLD.key AND kind = OLD.kind AND seq = OLD.seq;
    RETURN NULL;
END $$;
CREATE TRIGGER delete_parts AFTER DELETE ON queue FOR EACH ROW WHEN (OLD.size > 0) EXECUTE FUNCTION delete_queue_parts();
{{else}}
CREATE TRIGGER delete_parts AFTER DELETE ON queue WHEN OLD.size > 0 BEGIN
    DELETE FROM queue_parts WHERE key = OLD.key AND kind = OLD.kind AND seq = OLD.seq;
END;
{{end}}
