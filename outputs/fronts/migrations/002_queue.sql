-- Pressings and edits move to the one queue.
-- What stays of front_pressings keeps late writers out: claim is the token of the latest pressing, and free the earliest start of the next.
INSERT INTO search_followers VALUES ('fronts') ON CONFLICT DO NOTHING;
INSERT INTO queue (kind, key, seq, priority, due, latest) SELECT 'front-edit', file, token, 1, due, due FROM front_edits;
INSERT INTO queue (kind, key, priority, due, latest, error)
SELECT 'press:' || stage, path, CASE WHEN touched THEN 0 ELSE 1 END, due, due, failure FROM front_pressings;
DROP TABLE front_edits;
DROP INDEX front_pressings_by_due;
ALTER TABLE front_pressings DROP COLUMN due;
ALTER TABLE front_pressings DROP COLUMN touched;
ALTER TABLE front_pressings DROP COLUMN failure;
