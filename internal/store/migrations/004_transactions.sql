-- Which documents have a transaction id in their history. id is the start of its JSON text, as the history spells it.
CREATE TABLE transactions (
    id   {{.Key}} NOT NULL,
    uuid {{.Key}} NOT NULL,
    PRIMARY KEY (id, uuid)
){{if not .Postgres}} WITHOUT ROWID{{end}};

INSERT INTO transactions (id, uuid)
{{if .Postgres}}
SELECT DISTINCT substr(found[1], 1, 200), uuid FROM documents, regexp_matches(history, '"transactionId":(".*?"),"trigger":', 'g') AS found;
{{else}}
SELECT DISTINCT substr(entry.value -> 'transactionId', 1, 200), uuid
FROM documents, json_each('[' || replace(rtrim(history, char(10)), char(10), ',') || ']') AS entry;
{{end}}
