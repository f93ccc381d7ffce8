-- A document's snapshots up to the time erased_until have been erased. erased_version and erased_modified are the version and the
-- lastModified of its last message at that time. A restore carries these columns over, and sets restored to its own time.
-- All but erased_until are in microseconds.
ALTER TABLE snapshot_documents ADD COLUMN erased_until BIGINT NOT NULL DEFAULT 0;
ALTER TABLE snapshot_documents ADD COLUMN erased_version BIGINT NOT NULL DEFAULT 0;
ALTER TABLE snapshot_documents ADD COLUMN erased_modified BIGINT NOT NULL DEFAULT 0;
ALTER TABLE snapshot_documents ADD COLUMN restored BIGINT NOT NULL DEFAULT 0;
