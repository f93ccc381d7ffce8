-- Changed recipes move to the one queue.
INSERT INTO queue (kind, key) SELECT DISTINCT 'recipe', uid FROM recipe_changes;
DROP TABLE recipe_changes;
