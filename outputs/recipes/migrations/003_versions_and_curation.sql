-- v2 is the checksum of the content's version 2, which is made from body whenever it is needed. It is '' where that is
-- the content itself, and NULL where the first release wrote the row and the service has yet to read it.
ALTER TABLE recipe_contents ADD COLUMN v2 {{.Key}};
CREATE INDEX recipe_contents_by_v2 ON recipe_contents (v2) WHERE v2 <> '';
CREATE INDEX recipe_contents_unread ON recipe_contents (checksum) WHERE v2 IS NULL;
CREATE INDEX recipe_contents_withdrawn ON recipe_contents (unlisted) WHERE fate = 2;

-- first_edition is the one since which the recipe has been listed.
ALTER TABLE recipe_entries ADD COLUMN v2 {{.Key}};
ALTER TABLE recipe_entries ADD COLUMN first_edition BIGINT NOT NULL DEFAULT 0;

-- published is the edition that every index in the bucket has. uploaded, which the first release sets too, speaks only for index.json.
ALTER TABLE recipe_index ADD COLUMN published BIGINT NOT NULL DEFAULT 0;

-- What each article says of its recipes' contributors. modified and version are as in recipe_claims.
CREATE TABLE recipe_profiles (
    uuid     {{.Key}} NOT NULL,
    tag      {{.Key}} NOT NULL,
    profile  TEXT NOT NULL,
    modified BIGINT NOT NULL,
    version  BIGINT NOT NULL,
    PRIMARY KEY (uuid, tag)
);
CREATE INDEX recipe_profiles_by_tag ON recipe_profiles (tag, modified, uuid);

-- What contributors.json has now.
CREATE TABLE recipe_contributors (
    tag     {{.Key}} PRIMARY KEY,
    profile TEXT NOT NULL
);

-- Curation as the editor sent it. front is <region>/<variant>. Unless awaits is 0, the bucket's copy may lack recipes
-- until the bucket has that edition of the index.
CREATE TABLE recipe_curations (
    front      {{.Key}} NOT NULL,
    day        {{.Key}} NOT NULL,
    awaits     BIGINT NOT NULL,
    containers TEXT NOT NULL,
    PRIMARY KEY (front, day)
);
CREATE INDEX recipe_curations_waiting ON recipe_curations (awaits) WHERE awaits > 0;

-- The recipes that each curation names.
CREATE TABLE recipe_picks (
    front {{.Key}} NOT NULL,
    day   {{.Key}} NOT NULL,
    uid   {{.Key}} NOT NULL,
    PRIMARY KEY (front, day, uid)
);
CREATE INDEX recipe_picks_by_recipe ON recipe_picks (uid);
