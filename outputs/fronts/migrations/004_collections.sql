-- What the service knows of a collection beyond its file. stories is a JSON object: for each name that a trail has,
-- the UUID of the story that it first named. draft_base is the digest of the live trails as the draft began, or 0 without
-- a draft. revision keeps a reading of an older file from replacing that of a newer one.
CREATE TABLE front_collections (
    id         {{.Key}} PRIMARY KEY,
    revision   BIGINT NOT NULL,
    stories    TEXT NOT NULL,
    draft_base BIGINT NOT NULL
);

-- A pressing fills the table, and works out the addresses of a front's links.
UPDATE queue SET due = 1, latest = 1 WHERE kind IN ('press:live', 'press:draft');
