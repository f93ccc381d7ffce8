{{if .Postgres}}
-- Emptying the pending list costs less for each document the longer the list is, but every search reads the whole list.
ALTER INDEX search_terms_by_term SET (gin_pending_list_limit = 8192);
{{else}}
SELECT 1; -- SQLite's driver needs a statement.
{{end}}
