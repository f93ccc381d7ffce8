-- The one queue: see package queue. Jobs merge on the primary key, in which seq is 0 unless they must not.
-- holder is 0, or the lease that a worker has until leased_until.
CREATE TABLE queue (
    key            {{.Key}} NOT NULL,
    kind           {{.Key}} NOT NULL,
    seq            BIGINT NOT NULL DEFAULT 0,
    key_hash       BIGINT NOT NULL DEFAULT 0,
    stamp          BIGINT NOT NULL DEFAULT 0,
    holder         BIGINT NOT NULL DEFAULT 0,
    leased_until   BIGINT NOT NULL DEFAULT 0,
    priority       INTEGER NOT NULL DEFAULT 0,
    since          BIGINT NOT NULL DEFAULT ({{.Now}}),
    due            BIGINT NOT NULL DEFAULT 1,
    latest         BIGINT NOT NULL DEFAULT 1,
    attempts       INTEGER NOT NULL DEFAULT 0,
    transaction_id TEXT NOT NULL DEFAULT '',
    cause          TEXT NOT NULL DEFAULT '',
    error          TEXT NOT NULL DEFAULT '',
    written        BIGINT NOT NULL DEFAULT 0,
    size           BIGINT NOT NULL DEFAULT 0,
    payload        {{.Bytes}},
    PRIMARY KEY (key, kind, seq)
);
CREATE INDEX queue_in_order ON queue (kind, holder, priority, due);

{{if .Postgres}}LOCK TABLE pending;{{end}}
INSERT INTO queue (key, kind, seq, key_hash, stamp, since, due, latest, attempts, transaction_id, cause, error, written, size, payload)
SELECT uuid, kind, seq, key_hash, stamp, since, due, latest, attempts, transaction_id, cause, error, written, size, record FROM pending;
DROP TABLE pending;

