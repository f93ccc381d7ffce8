-- The release 8666825 runs beside this one during a rolling upgrade. It knows only the table content, which therefore has only the
-- live editions, and it leaves these columns as they were. They hold for a row whose described equals its request.
ALTER TABLE content ADD described {{.Key}} NOT NULL DEFAULT '';
ALTER TABLE content ADD state {{.Key}} NOT NULL DEFAULT '';
ALTER TABLE content ADD title TEXT NOT NULL DEFAULT '';
ALTER TABLE content ADD due BIGINT NOT NULL DEFAULT 0;
ALTER TABLE content ADD version BIGINT NOT NULL DEFAULT 0;
ALTER TABLE content ADD text_digest BIGINT NOT NULL DEFAULT 0;
ALTER TABLE content ADD stands_in BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE content ADD by_path BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE content ADD first_published BIGINT NOT NULL DEFAULT 0;
CREATE INDEX content_undescribed ON content (uuid) WHERE described <> request;
CREATE INDEX content_by_text ON content (text_digest) WHERE by_path;
CREATE INDEX content_held ON content (uuid) WHERE state IN ('draft', 'scheduled');

-- The editions that wait: state is draft or scheduled. An edition that has ended keeps its row, with the size 0.
-- Its body is in content_bodies under 'waiting:<uuid>', since 8666825 erases every body of a UUID but the live one.
CREATE TABLE content_editions (
    uuid        {{.Key}} NOT NULL,
    state       {{.Key}} NOT NULL,
    request     {{.Key}} NOT NULL,
    ordinal     INTEGER NOT NULL,
    path        {{.Key}} NOT NULL,
    size        BIGINT NOT NULL,
    modified    BIGINT NOT NULL,
    title       TEXT NOT NULL,
    due         BIGINT NOT NULL,
    version     BIGINT NOT NULL,
    text_digest BIGINT NOT NULL,
    stands_in   BOOLEAN NOT NULL,
    by_path     BOOLEAN NOT NULL,
    PRIMARY KEY (uuid, state)
);
CREATE INDEX content_editions_by_path ON content_editions (path);
CREATE INDEX content_editions_waiting ON content_editions (uuid, state) WHERE size > 0;

-- What each body is called besides its path, so that a document is found before the processor has seen it.
CREATE TABLE content_names (
    request {{.Key}} NOT NULL,
    ordinal INTEGER NOT NULL,
    name    {{.Key}} NOT NULL,
    uuid    {{.Key}} NOT NULL,
    PRIMARY KEY (request, ordinal, name)
);
CREATE INDEX content_names_by_name ON content_names (name);
CREATE INDEX content_names_by_document ON content_names (uuid);
