-- version is the highest that a message or an outside presenter has brought. source is the last message, compressed and
-- without internalContent, and presenters the fingerprint of those that last tried it: both NULL where there is none.
-- shows names the dependencies and recipes that the last good pages were made with.
CREATE TABLE page_documents (
    uuid           {{.Key}} PRIMARY KEY,
    version        BIGINT NOT NULL DEFAULT 0,
    deleted        BOOLEAN NOT NULL DEFAULT FALSE,
    problem        TEXT NOT NULL DEFAULT '',
    shows          TEXT NOT NULL DEFAULT '',
    presenters     BIGINT,
    source_version BIGINT NOT NULL DEFAULT 0,
    source         {{.Bytes}}
);
CREATE INDEX page_documents_by_presenters ON page_documents (presenters);

-- Every path that a document has or has had. Of a path's rows, the first by precedence and id answers.
CREATE TABLE page_claims (
    id          {{.Serial}},
    path        {{.Key}} NOT NULL,
    uuid        {{.Key}} NOT NULL,
    precedence  BIGINT NOT NULL,
    status      INTEGER NOT NULL,
    slug        TEXT NOT NULL,
    location    TEXT NOT NULL,
    outside     BOOLEAN NOT NULL,
    version     BIGINT NOT NULL,
    digest      BIGINT NOT NULL,
    page        {{.Bytes}},
    UNIQUE (uuid, path)
);
CREATE INDEX page_claims_by_path ON page_claims (path, precedence, id);

-- Documents that may have gained or lost a path through another. There is no key, so marking one waits for nobody.
CREATE TABLE page_rivals (uuid {{.Key}} NOT NULL);
CREATE INDEX page_rivals_by_uuid ON page_rivals (uuid);

-- Only the replica that started last renders stored pages again, so two with different presenters do not undo each other's work.
CREATE TABLE page_renderer (
    started BIGINT NOT NULL,
    seen    BIGINT NOT NULL
);
INSERT INTO page_renderer VALUES (0, 0);
