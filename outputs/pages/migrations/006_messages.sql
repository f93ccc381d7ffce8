-- The table of current messages takes the place of the column source, and the output's cursor that of presenters.
-- Those columns and page_renderer stay for release 8666825, which runs beside this one during an upgrade.
INSERT INTO queue (kind, key) SELECT 'history', 'pages' WHERE EXISTS (SELECT 1 FROM page_documents);
