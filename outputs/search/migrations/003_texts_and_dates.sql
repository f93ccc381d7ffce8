-- The dates that use-date chooses among, in milliseconds since 1970. They are NULL where the document has none,
-- and where the first release indexed it.
ALTER TABLE search_documents ADD COLUMN modified BIGINT;
ALTER TABLE search_documents ADD COLUMN first_published BIGINT;
ALTER TABLE search_documents ADD COLUMN newspaper_edition BIGINT;

-- What only a page of results needs: the document's topics as JSON, and the start of its text, compressed with S2.
-- The reference takes the row away where the first release, which runs beside this one during an upgrade, removes the document.
CREATE TABLE search_texts (
    uuid   {{.Key}} PRIMARY KEY{{if .Postgres}} REFERENCES search_documents ON DELETE CASCADE{{end}},
    topics TEXT NOT NULL,
    text   {{.Bytes}} NOT NULL
);

-- Terms on their way into search_terms. replaces is set where that has earlier ones at the position.
CREATE TABLE search_staged (
    position BIGINT PRIMARY KEY,
    uuid     {{.Key}} NOT NULL,
    replaces BOOLEAN NOT NULL,
    terms    TEXT NOT NULL
);

-- Both indexes put off their tidying while documents pour in. The service does it when they pause.
{{if .Postgres}}
ALTER TABLE search_texts ALTER text SET STORAGE EXTERNAL;
ALTER INDEX search_terms_by_term SET (gin_pending_list_limit = 4096);
{{else}}
INSERT INTO search_terms (search_terms, rank) VALUES ('automerge', 16);
INSERT INTO search_terms (search_terms, rank) VALUES ('crisismerge', 32);
INSERT INTO search_terms (search_terms, rank) VALUES ('hashsize', 4000000);
-- The words of documents that have been removed so far may still be in the index.
INSERT INTO queue (kind, key, priority) SELECT 'search-erase', '', 1 WHERE EXISTS (SELECT 1 FROM search_documents WHERE position IS NULL);
{{end}}
