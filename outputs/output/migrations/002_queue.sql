-- Purges and files to be written move to the one queue.
INSERT INTO queue (kind, key, priority, attempts) SELECT 'purge', path, CASE WHEN removed THEN -1 ELSE 0 END, attempts FROM purges;
INSERT INTO queue (kind, key, size) SELECT 'file:' || mirror, name, size FROM marks;
DROP TABLE purges;
DROP TABLE marks;
