-- Files that a mirror has yet to write or remove. stamp changes whenever a name is marked again.
-- While held_until is ahead, nobody but the holder touches its files.
CREATE TABLE marks (
    mirror     {{.Key}} NOT NULL,
    name       {{.Key}} NOT NULL,
    turn       BIGINT NOT NULL,
    size       BIGINT NOT NULL,
    stamp      BIGINT NOT NULL,
    holder     BIGINT NOT NULL DEFAULT 0,
    held_until BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (mirror, name)
);
CREATE INDEX marks_by_turn ON marks (mirror, turn);
