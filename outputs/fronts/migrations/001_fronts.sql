-- Times are milliseconds since 1970.

-- One row: the config file as it was last read. generation keeps an older reading from replacing a newer one.
CREATE TABLE front_config (
    generation BIGINT NOT NULL,
    digest     BIGINT NOT NULL,
    problem    TEXT NOT NULL
);
INSERT INTO front_config VALUES (0, 0, '');

-- Each front's part of the last good config.
CREATE TABLE fronts (
    path       {{.Key}} PRIMARY KEY,
    title      TEXT NOT NULL,
    hidden     BOOLEAN NOT NULL,
    digest     BIGINT NOT NULL,
    definition TEXT NOT NULL
);

-- The work queue: a row for each front and stage, which outlives the front until its file has been removed.
CREATE TABLE front_pressings (
    path       {{.Key}} NOT NULL,
    stage      {{.Key}} NOT NULL,
    due        BIGINT NOT NULL,
    -- Nobody may claim it before this: it is being pressed, or has just been.
    free       BIGINT NOT NULL DEFAULT 0,
    claim      BIGINT NOT NULL DEFAULT 0,
    -- Something has changed since the claim.
    touched    BOOLEAN NOT NULL DEFAULT FALSE,
    -- A write has begun and not been seen to end; contested stays set once such a write has been abandoned.
    writing    BOOLEAN NOT NULL DEFAULT FALSE,
    contested  BOOLEAN NOT NULL DEFAULT FALSE,
    pressed_at BIGINT NOT NULL DEFAULT 0,
    problems   TEXT NOT NULL DEFAULT '[]',
    failure    TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (path, stage)
);
CREATE INDEX front_pressings_by_due ON front_pressings (stage, due);

-- What each pressing was made from: its queries, its last good trails, and in front_watches the hashes of the rest.
CREATE TABLE front_sources (
    id      {{.Serial}},
    path    {{.Key}} NOT NULL,
    stage   {{.Key}} NOT NULL,
    queries TEXT NOT NULL,
    trails  TEXT NOT NULL,
    UNIQUE (path, stage)
);

CREATE TABLE front_watches (
    source BIGINT NOT NULL,
    watch  BIGINT NOT NULL,
    PRIMARY KEY (source, watch)
){{if not .Postgres}} WITHOUT ROWID{{end}};
CREATE INDEX front_watches_by_watch ON front_watches (watch, source);

-- An input file that is about to be written. If its writer dies, any replica presses what it touches once this is due.
CREATE TABLE front_edits (
    token BIGINT PRIMARY KEY,
    file  TEXT NOT NULL,
    due   BIGINT NOT NULL
);
