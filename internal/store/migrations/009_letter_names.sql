-- The names that each dead letter seems to have. Notes are made again from the topic, so that the earlier letters get theirs.
CREATE TABLE dead_letter_names (
    name   {{.Key}} NOT NULL,
    part   INTEGER NOT NULL,
    record BIGINT NOT NULL,
    PRIMARY KEY (name, part, record)
);
DELETE FROM dead_letter_notes;

-- replayed is when the letter last went through intake, or 0.
ALTER TABLE dead_letter_notes ADD COLUMN replayed BIGINT NOT NULL DEFAULT 0;
