-- Times are milliseconds since 1970.

-- live is the last message, compressed, for snapshots that no message causes; digest is that of the state it shows.
-- newest is the last snapshot's time, and scheduled the digest of its draft where a scheduled snapshot has that already.
CREATE TABLE snapshot_documents (
    uuid      {{.Key}} PRIMARY KEY,
    digest    BIGINT NOT NULL DEFAULT 0,
    newest    BIGINT NOT NULL DEFAULT 0,
    scheduled BIGINT NOT NULL DEFAULT 0,
    live      {{.Bytes}}
);

-- live and preview are compressed, and kept only until the bucket has them.
CREATE TABLE snapshots (
    uuid       {{.Key}} NOT NULL,
    taken      BIGINT NOT NULL,
    superseded BOOLEAN NOT NULL DEFAULT FALSE,
    info       {{.Bytes}} NOT NULL,
    live       {{.Bytes}},
    preview    {{.Bytes}},
    PRIMARY KEY (uuid, taken)
);
CREATE INDEX snapshots_by_age ON snapshots (taken) WHERE superseded;

-- One row: every draft that changed before covered has been queued; asked is when a replica last set out to ask.
CREATE TABLE snapshot_cursor (
    id      INTEGER PRIMARY KEY,
    covered BIGINT NOT NULL,
    asked   BIGINT NOT NULL
);
INSERT INTO snapshot_cursor VALUES (1, 0, 0);

-- Drafts to be fetched. stamp changes whenever one is listed again, so a fetch that is under way does not answer for it.
CREATE TABLE snapshot_drafts (
    uuid     {{.Key}} PRIMARY KEY,
    stamp    BIGINT NOT NULL,
    due      BIGINT NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX snapshot_drafts_by_due ON snapshot_drafts (due);
