-- A document that is gone keeps its row, with the reason and without a position.
CREATE TABLE search_documents (
    uuid     {{.Key}} PRIMARY KEY,
    position BIGINT UNIQUE,
    digest   BIGINT NOT NULL,
    story    TEXT NOT NULL
);

-- Documents that have changed since a follower last looked. stamp is new with each change.
CREATE TABLE search_changes (
    uuid  {{.Key}} PRIMARY KEY,
    stamp BIGINT NOT NULL
);
CREATE INDEX search_changes_in_order ON search_changes (stamp);

-- Each document's set of terms, under its position.
{{if .Postgres}}
-- A search reads the row of every match, so rows must be narrow. PostgreSQL moves values out of a row only once it is
-- over 2 kB; ballast makes every row that large, and compresses to a few bytes.
CREATE TABLE search_terms (
    rowid   BIGINT PRIMARY KEY,
    terms   TSVECTOR NOT NULL,
    ballast TEXT NOT NULL DEFAULT repeat(' ', 2048)
) WITH (toast_tuple_target = 128);
ALTER TABLE search_terms ALTER terms SET STORAGE EXTERNAL, ALTER terms SET STATISTICS 0;
-- Every search reads the whole pending list.
CREATE INDEX search_terms_by_term ON search_terms USING GIN (terms) WITH (gin_pending_list_limit = 512);
{{else}}
CREATE VIRTUAL TABLE search_terms USING fts5(terms, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '_'");
{{end}}
