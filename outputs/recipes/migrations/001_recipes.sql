-- The recipes that each article has now. entry is the index's JSON, modified the article's time in microseconds,
-- and version that of the last message that carried the recipe.
CREATE TABLE recipe_claims (
    uid      {{.Key}} NOT NULL,
    uuid     {{.Key}} NOT NULL,
    checksum {{.Key}} NOT NULL,
    entry    TEXT NOT NULL,
    modified BIGINT NOT NULL,
    version  BIGINT NOT NULL,
    PRIMARY KEY (uid, uuid)
);
CREATE INDEX recipe_claims_by_article ON recipe_claims (uuid);

-- Recipes whose claims have changed since the last edition. Rows are only added, so that articles do not wait for each other.
CREATE TABLE recipe_changes (
    id    {{.Serial}},
    uid   {{.Key}} NOT NULL,
    taken BOOLEAN NOT NULL DEFAULT FALSE
);

-- What the current edition of the index lists.
CREATE TABLE recipe_entries (
    uid      {{.Key}} PRIMARY KEY,
    checksum {{.Key}} NOT NULL,
    entry    TEXT NOT NULL
){{if not .Postgres}} WITHOUT ROWID{{end}};

-- One row: the current edition and its time in milliseconds, the last that removed something, and the one in the bucket.
CREATE TABLE recipe_index (
    id       INTEGER PRIMARY KEY,
    edition  BIGINT NOT NULL,
    modified BIGINT NOT NULL,
    removal  BIGINT NOT NULL,
    uploaded BIGINT NOT NULL
);
INSERT INTO recipe_index VALUES (1, 0, 0, 0, 0);

-- Content leaves in three steps. Its article sets fate (1 dropped, 2 withdrawn) and the last version that carried it;
-- the first edition without it sets unlisted; and once the bucket has that edition, expires is set.
CREATE TABLE recipe_contents (
    checksum {{.Key}} PRIMARY KEY,
    uid      {{.Key}} NOT NULL,
    uuid     {{.Key}} NOT NULL,
    fate     INTEGER NOT NULL DEFAULT 0,
    version  BIGINT NOT NULL DEFAULT 0,
    unlisted BIGINT NOT NULL DEFAULT 0,
    expires  BIGINT NOT NULL DEFAULT 0,
    body     {{.Bytes}} NOT NULL
);
CREATE INDEX recipe_contents_dropped ON recipe_contents (uuid) WHERE fate > 0;
CREATE INDEX recipe_contents_leaving ON recipe_contents (unlisted) WHERE fate > 0 AND expires = 0;
CREATE INDEX recipe_contents_expiring ON recipe_contents (expires) WHERE expires > 0;
