-- The offset from UTC, in milliseconds, at which a story's page prints its date. It is NULL where an earlier release indexed the story.
ALTER TABLE search_documents ADD COLUMN utc_offset BIGINT;

-- Each story's words in their order, as three bytes of a hash each. A phrase is looked for here, among the stories that have its words.
-- The reference takes the row away where an earlier release, which runs beside this one during an upgrade, replaces the story.
CREATE TABLE search_sequences (
{{- if .Postgres}}
    position BIGINT PRIMARY KEY REFERENCES search_documents (position) ON DELETE CASCADE,
    words    BYTEA NOT NULL
) WITH (toast_tuple_target = 8160);
ALTER TABLE search_sequences ALTER words SET STORAGE EXTERNAL;
{{- else}}
    position INTEGER PRIMARY KEY,
    words    BLOB NOT NULL
);
{{- end}}
