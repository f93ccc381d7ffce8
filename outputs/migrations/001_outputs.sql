-- The last version that each output has applied of each document, and why it could not use it, or ''.
CREATE TABLE applied (
    output  {{.Key}} NOT NULL,
    uuid    {{.Key}} NOT NULL,
    version BIGINT NOT NULL,
    problem TEXT NOT NULL,
    PRIMARY KEY (output, uuid)
);
CREATE INDEX applied_problems ON applied (output) WHERE problem <> '';

-- stamp changes whenever a path is queued again, so a purge that is under way does not answer for it.
CREATE TABLE purges (
    path     {{.Key}} PRIMARY KEY,
    removed  BOOLEAN NOT NULL,
    stamp    BIGINT NOT NULL,
    due      BIGINT NOT NULL,
    attempts INTEGER NOT NULL
);
CREATE INDEX purges_by_due ON purges (due);
