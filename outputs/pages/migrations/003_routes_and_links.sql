-- declared marks a redirect, a 410 or a 404 that the document asks for; its location is as the publisher wrote it.
-- prefix covers the paths beneath, and preserve hands the rest of the address on to the location.
ALTER TABLE page_claims ADD COLUMN declared BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE page_claims ADD COLUMN prefix BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE page_claims ADD COLUMN preserve BOOLEAN NOT NULL DEFAULT FALSE;

-- The links that their targets list in return, each with what such a list shows of the document that has it.
-- target and own_key are what documents link by, which translations share. links is the digest of a document's rows, or 0.
CREATE TABLE page_links (
    uuid       {{.Key}} NOT NULL,
    target     {{.Key}} NOT NULL,
    relation   {{.Key}} NOT NULL,
    own_key    {{.Key}} NOT NULL,
    language   TEXT NOT NULL,
    published  BIGINT NOT NULL,
    title      TEXT NOT NULL,
    standfirst TEXT NOT NULL,
    PRIMARY KEY (uuid, target, relation)
);
CREATE INDEX page_links_by_target ON page_links (target, relation, published);
ALTER TABLE page_documents ADD COLUMN links BIGINT NOT NULL DEFAULT 0;
