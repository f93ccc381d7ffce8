-- The table of current messages takes the place of snapshot_documents.live.
INSERT INTO queue (kind, key) SELECT 'history', 'snapshots' WHERE EXISTS (SELECT 1 FROM snapshot_documents);

-- pending is set while a message's snapshot waits for its draft. Such a snapshot is not listed, and has no files yet.
ALTER TABLE snapshots ADD COLUMN pending BOOLEAN NOT NULL DEFAULT FALSE;
