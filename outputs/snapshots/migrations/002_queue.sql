-- Changed drafts, and the time to list them next, move to the one queue.
INSERT INTO queue (kind, key, attempts) SELECT 'draft', uuid, attempts FROM snapshot_drafts;
INSERT INTO queue (kind, key, priority) VALUES ('draft-list', '', 1);
DROP TABLE snapshot_drafts;
ALTER TABLE snapshot_cursor DROP COLUMN asked;
