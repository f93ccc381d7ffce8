-- sponsored_until is the last edition that changed the entry while it had a sponsor. An entry without one has been in the v1 index since.
ALTER TABLE recipe_entries ADD COLUMN sponsored_until BIGINT NOT NULL DEFAULT 0;

-- Each curation gains a file for apps on the v1 index.
INSERT INTO queue (kind, key)
SELECT 'file:recipe-lists', 'recipes/' || front || '/' || day || '/curation.json' FROM recipe_curations
UNION SELECT 'file:recipe-lists', 'recipes/' || front || '/curation.json' FROM recipe_curations WHERE TRUE
ON CONFLICT DO NOTHING;
