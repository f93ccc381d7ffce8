-- Documents whose report is to be renewed move to the one queue.
INSERT INTO queue (kind, key) SELECT DISTINCT 'page-report', uuid FROM page_rivals;
DROP TABLE page_rivals;
