-- Times are milliseconds since 1970, except version and newest_time, which are microseconds.

CREATE TABLE settings (
    name  {{.Key}} PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE documents (
    uuid             {{.Key}} PRIMARY KEY,
    revision         BIGINT NOT NULL,
    version          BIGINT NOT NULL DEFAULT 0,
    combined_version BIGINT NOT NULL DEFAULT 0,
    newest_time      BIGINT NOT NULL DEFAULT 0,
    payload_digest   BIGINT NOT NULL DEFAULT 0,
    contested        BOOLEAN NOT NULL DEFAULT FALSE,
    presence         INTEGER NOT NULL DEFAULT 0,
    delete_claimed   BOOLEAN NOT NULL DEFAULT FALSE,
    last_modified    TEXT NOT NULL DEFAULT '',
    lag_since        BIGINT NOT NULL DEFAULT 0,
    content_digest   BIGINT NOT NULL DEFAULT 0,
    sent_digest      BIGINT NOT NULL DEFAULT 0,
    public           BOOLEAN NOT NULL DEFAULT FALSE,
    unannounced      BOOLEAN NOT NULL DEFAULT FALSE,
    has_edges        BOOLEAN NOT NULL DEFAULT FALSE,
    takedown         INTEGER NOT NULL DEFAULT 0,
    origin           TEXT NOT NULL DEFAULT '',
    content_type     TEXT NOT NULL DEFAULT '',
    names_digest     BIGINT NOT NULL DEFAULT 0,
    history          TEXT NOT NULL DEFAULT ''
);

CREATE TABLE names (
    name {{.Key}} NOT NULL,
    uuid {{.Key}} NOT NULL,
    PRIMARY KEY (uuid, name)
);
CREATE INDEX names_by_name ON names (name);

-- seen is the digest of the target as the dependant's last acknowledged message shows it, or 0.
CREATE TABLE edges (
    target    {{.Key}} NOT NULL,
    dependant {{.Key}} NOT NULL,
    view_id   BIGINT NOT NULL,
    view_json TEXT NOT NULL,
    seen      BIGINT NOT NULL DEFAULT 0,
    confirmed BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (target, dependant, view_id)
);
CREATE INDEX edges_by_dependant ON edges (dependant);

-- Rows merge on their key; seq is 0 but for parked events, which must not.
CREATE TABLE pending (
    uuid           {{.Key}} NOT NULL,
    kind           {{.Key}} NOT NULL,
    seq            BIGINT NOT NULL,
    key_hash       BIGINT NOT NULL,
    stamp          BIGINT NOT NULL,
    since          BIGINT NOT NULL,
    due            BIGINT NOT NULL,
    latest         BIGINT NOT NULL,
    attempts       INTEGER NOT NULL,
    transaction_id TEXT NOT NULL,
    cause          TEXT NOT NULL,
    error          TEXT NOT NULL,
    written        BIGINT NOT NULL,
    size           BIGINT NOT NULL,
    record         {{.Bytes}},
    PRIMARY KEY (uuid, kind, seq)
);
CREATE INDEX pending_by_due ON pending (kind, due);

CREATE TABLE takedowns (
    uuid     {{.Key}} NOT NULL,
    scope    INTEGER NOT NULL,
    name     TEXT NOT NULL,
    taken_by TEXT NOT NULL,
    taken_at BIGINT NOT NULL,
    PRIMARY KEY (uuid, scope)
);

-- The documents of the current reindex, done or not, so that none is queued twice.
CREATE TABLE reindexed (
    uuid {{.Key}} PRIMARY KEY
);
