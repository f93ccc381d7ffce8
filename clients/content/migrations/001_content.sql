-- Each document's current state. request and ordinal name its body. A deleted document keeps its row, with no path and the size 0.
-- modified and annotated are in microseconds since 1970, and rise with every write of the row.
CREATE TABLE content (
    uuid        {{.Key}} PRIMARY KEY,
    request     {{.Key}} NOT NULL,
    ordinal     INTEGER NOT NULL,
    path        {{.Key}} NOT NULL,
    size        BIGINT NOT NULL,
    modified    BIGINT NOT NULL,
    annotated   BIGINT NOT NULL DEFAULT 0,
    annotations {{.Bytes}}
);
CREATE INDEX content_by_path ON content (path);

CREATE TABLE content_bodies (
    request {{.Key}} NOT NULL,
    ordinal INTEGER NOT NULL,
    uuid    {{.Key}} NOT NULL,
    body    {{.Bytes}} NOT NULL,
    PRIMARY KEY (request, ordinal)
);
-- Compressing a body would take PostgreSQL longer than all the rest of storing it.
{{if .Postgres}}ALTER TABLE content_bodies ALTER body SET STORAGE EXTERNAL;{{end}}
CREATE INDEX content_bodies_by_document ON content_bodies (uuid);

-- What a request changes, until that has been announced. replaced is set where the request has the document again.
CREATE TABLE content_changes (
    request        {{.Key}} NOT NULL,
    ordinal        INTEGER NOT NULL,
    uuid           {{.Key}} NOT NULL,
    path           {{.Key}} NOT NULL DEFAULT '',
    size           BIGINT NOT NULL DEFAULT 0,
    replaced       BOOLEAN NOT NULL DEFAULT FALSE,
    of_annotations BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (request, ordinal)
);

-- The requests that have not been committed. touched is 0 for one that is being discarded.
CREATE TABLE content_requests (
    request {{.Key}} PRIMARY KEY,
    touched BIGINT NOT NULL
);
