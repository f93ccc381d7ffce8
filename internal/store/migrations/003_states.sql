-- The first release knows none of these columns. state counts only while stated equals revision: after a write of that
-- release, the state is worked out from its flags, which every write keeps up to date.
ALTER TABLE documents ADD COLUMN state          TEXT NOT NULL DEFAULT '';
ALTER TABLE documents ADD COLUMN stated         BIGINT NOT NULL DEFAULT 0;
ALTER TABLE documents ADD COLUMN dispute        INTEGER NOT NULL DEFAULT 0;
ALTER TABLE documents ADD COLUMN announced      BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE documents ADD COLUMN content_uri    TEXT NOT NULL DEFAULT '';
ALTER TABLE documents ADD COLUMN packages       TEXT NOT NULL DEFAULT '';
ALTER TABLE documents ADD COLUMN allowed_time   BIGINT NOT NULL DEFAULT 0;
ALTER TABLE documents ADD COLUMN implied_origin TEXT NOT NULL DEFAULT '';
ALTER TABLE documents ADD COLUMN title          TEXT NOT NULL DEFAULT '';
ALTER TABLE documents ADD COLUMN type           TEXT NOT NULL DEFAULT '';
ALTER TABLE documents ADD COLUMN published      BIGINT NOT NULL DEFAULT 0;
ALTER TABLE documents ADD COLUMN checked        BIGINT NOT NULL DEFAULT 0;
-- A version: whatever was derived from an earlier message may show something of this document that has been removed.
ALTER TABLE documents ADD COLUMN removed_at     BIGINT NOT NULL DEFAULT 0;

CREATE TABLE former_names (
    name {{.Key}} NOT NULL,
    uuid {{.Key}} NOT NULL,
    PRIMARY KEY (name, uuid)
);

-- Every takedown that was ever made. The table takedowns has those that are in force.
CREATE TABLE takedown_history (
    uuid      {{.Key}} NOT NULL,
    scope     INTEGER NOT NULL,
    taken_at  BIGINT NOT NULL,
    name      TEXT NOT NULL,
    taken_by  TEXT NOT NULL,
    reason    TEXT NOT NULL DEFAULT '',
    undone_at BIGINT NOT NULL DEFAULT 0,
    undone_by TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (uuid, scope, taken_at)
);
INSERT INTO takedown_history (uuid, scope, taken_at, name, taken_by) SELECT uuid, scope, taken_at, name, taken_by FROM takedowns;

-- Documents of which a write may yet reach the combined topic. highest is the highest version seen there since.
CREATE TABLE doubts (
    uuid    {{.Key}} PRIMARY KEY,
    since   BIGINT NOT NULL,
    renewed BIGINT NOT NULL,
    highest BIGINT NOT NULL DEFAULT 0
);

-- A copy of the consumer groups' offsets. One that is behind Kafka's shows that the database has been rewound.
CREATE TABLE positions (
    consumer    {{.Key}} NOT NULL,
    topic       {{.Key}} NOT NULL,
    part        INTEGER NOT NULL,
    topic_id    TEXT NOT NULL,
    next_offset BIGINT NOT NULL,
    PRIMARY KEY (consumer, topic, part)
);

-- outcome is '' for a document that has been sent, or is still queued.
ALTER TABLE reindexed ADD COLUMN outcome TEXT NOT NULL DEFAULT '';

CREATE TABLE tallies (
    name  {{.Key}} PRIMARY KEY,
    count BIGINT NOT NULL
);

-- What the last audit has repaired, or would.
CREATE TABLE findings (
    uuid    {{.Key}} PRIMARY KEY,
    found   BIGINT NOT NULL,
    verdict TEXT NOT NULL,
    detail  TEXT NOT NULL
);

-- The dead letters by the document and the transaction that they seem to be about.
CREATE TABLE dead_letter_notes (
    part           INTEGER NOT NULL,
    record         BIGINT NOT NULL,
    uuid           {{.Key}} NOT NULL,
    transaction_id {{.Key}} NOT NULL,
    written        BIGINT NOT NULL,
    reason         TEXT NOT NULL,
    PRIMARY KEY (part, record)
);
CREATE INDEX dead_letters_by_document ON dead_letter_notes (uuid);
CREATE INDEX dead_letters_by_transaction ON dead_letter_notes (transaction_id);
