-- The mark 256 says that only the first release saw the newest revision's event, and so that the revision's packages are unknown.
UPDATE documents SET marks = 256 WHERE payload_digest <> 0 AND (stated <> revision OR NOT announced);

-- The rows that the first release wrote last get their state from its flags. The long number is the digest of a delete.
UPDATE documents SET
    state = CASE
        WHEN takedown & 1 <> 0 THEN 'taken down'
        WHEN public THEN 'published'
        WHEN presence = 2 THEN 'deleted'
        WHEN version <> 0 THEN 'withdrawn'
        ELSE 'unsent' END,
    allowed_time = CASE WHEN public AND takedown & 1 = 0 THEN newest_time ELSE allowed_time END,
    dispute = CASE WHEN delete_claimed THEN 4 WHEN contested THEN 3 ELSE 0 END,
    sent_digest = CASE WHEN NOT public AND version <> 0 THEN -8226950453775657597 ELSE sent_digest END,
    announced = announced OR NOT public AND payload_digest <> 0,
    packages = '',
    stated = revision
WHERE stated <> revision;

{{if .Postgres}}DROP VIEW IF EXISTS pending;{{end}}
