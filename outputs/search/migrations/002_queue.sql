-- A row means that something follows the index, and so that changes are queued for it. The follower's own migration adds it.
CREATE TABLE search_followers (name TEXT PRIMARY KEY);

-- Changes move to the one queue, where fronts have run.
{{if .Postgres}}
INSERT INTO search_followers SELECT 'fronts' WHERE to_regclass('front_config') IS NOT NULL;
{{else}}
INSERT INTO search_followers SELECT 'fronts' FROM sqlite_master WHERE name = 'front_config';
{{end}}
INSERT INTO queue (kind, key) SELECT 'indexed', uuid FROM search_changes, search_followers;
DROP TABLE search_changes;
