-- What the last walk of each Syncer, by the kind of its marks, was started for: the database's era, and the digest of the settings
-- that decide what its files are. No row stands for '' and 0.
CREATE TABLE bucket_walks (
    kind {{.Key}} PRIMARY KEY,
    era  TEXT NOT NULL,
    look BIGINT NOT NULL
);
