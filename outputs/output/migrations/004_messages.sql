-- The current message of each document: see package current, which has the statements and says what the columns mean.
CREATE TABLE messages (
    uuid    {{.Key}} PRIMARY KEY,
    change  BIGINT NOT NULL,
    version BIGINT NOT NULL,
    size    BIGINT NOT NULL,
    deleted BOOLEAN NOT NULL,
    edited  BOOLEAN NOT NULL,
    awaits  BOOLEAN NOT NULL,
    partial BOOLEAN NOT NULL,
    types   TEXT NOT NULL,
    shows   TEXT NOT NULL,
    record  {{.Bytes}} NOT NULL
);
CREATE INDEX messages_in_order ON messages (change, uuid, version, size, deleted, edited, partial, types);
CREATE INDEX messages_awaiting ON messages (change) WHERE awaits;
{{if .Postgres}}ALTER TABLE messages ALTER COLUMN record SET STORAGE EXTERNAL;{{end}}

-- The documents whose content each row has.
CREATE TABLE message_targets (
    target {{.Key}} NOT NULL,
    uuid   {{.Key}} NOT NULL,
    PRIMARY KEY (target, uuid)
){{if not .Postgres}} WITHOUT ROWID{{end}};

-- head is the number of the last change. Every writer of messages locks this row, so changes are numbered in the order of their commits.
-- whole is set where the replica that started last keeps internalContent.
CREATE TABLE message_order (
    head  BIGINT NOT NULL,
    whole BOOLEAN NOT NULL
);
INSERT INTO message_order VALUES (0, FALSE);

-- Each output's place in that order: it has applied or queued every row up to position. filled is set once it has been level.
-- format is that of the replica that started last. That replica started at started, and was last running at seen.
CREATE TABLE cursors (
    output   {{.Key}} PRIMARY KEY,
    position BIGINT NOT NULL DEFAULT 0,
    filled   BOOLEAN NOT NULL DEFAULT FALSE,
    format   BIGINT NOT NULL DEFAULT 0,
    started  BIGINT NOT NULL DEFAULT 0,
    seen     BIGINT NOT NULL DEFAULT 0
);

-- The change that an output has applied, and the format that it had then.
ALTER TABLE applied ADD COLUMN change BIGINT NOT NULL DEFAULT 0;
ALTER TABLE applied ADD COLUMN format BIGINT NOT NULL DEFAULT 0;

-- Outputs that ran before the table existed have their documents already. The table gets what the topics still have.
INSERT INTO cursors (output, filled) SELECT name, TRUE
FROM (SELECT 'pages' AS name UNION ALL SELECT 'search' UNION ALL SELECT 'recipes' UNION ALL SELECT 'snapshots') AS outputs
WHERE EXISTS (SELECT 1 FROM applied WHERE output = name);
INSERT INTO queue (kind, key) SELECT 'history', topic FROM (SELECT 'combined' AS topic UNION ALL SELECT 'forced') AS topics
WHERE EXISTS (SELECT 1 FROM applied);
