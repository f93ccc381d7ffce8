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

-- Files that a mirror has yet to write or remove. stamp changes whenever a name is marked again.
-- While held_until is ahead, nobody but the holder touches its files.
CREATE TABLE marks (
    mirror     {{.Key}} NOT NULL,
    name       {{.Key}} NOT NULL,
    turn       BIGINT NOT NULL,
    size       BIGINT NOT NULL,
    stamp      BIGINT NOT NULL,
    failures   INTEGER NOT NULL DEFAULT 0,
    holder     BIGINT NOT NULL DEFAULT 0,
    held_until BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (mirror, name)
);
CREATE INDEX marks_by_turn ON marks (mirror, turn);
CREATE INDEX marks_in_order ON marks (mirror, failures, turn);
