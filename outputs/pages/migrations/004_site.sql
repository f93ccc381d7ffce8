-- card is what a list, or a link that is shared, shows of a page. published orders the latest stories, and is 0 for any other page.
ALTER TABLE page_claims ADD COLUMN card TEXT NOT NULL DEFAULT '';
ALTER TABLE page_claims ADD COLUMN published BIGINT NOT NULL DEFAULT 0;
CREATE INDEX page_claims_latest ON page_claims (published) WHERE published > 0;

-- The walk that writes every page to the static mirror. look is the fingerprint of the settings that it follows, or 0
-- for no mirror. after is the last claim that it has passed, or -1 at its end. At repeat_at, unless that is 0, it starts again.
CREATE TABLE page_mirror (
    look      BIGINT NOT NULL,
    after     BIGINT NOT NULL,
    repeat_at BIGINT NOT NULL
);
INSERT INTO page_mirror VALUES (0, -1, 0);

{{if .Postgres}}
-- These are compressed already.
ALTER TABLE page_claims ALTER COLUMN page SET STORAGE EXTERNAL;
ALTER TABLE page_documents ALTER COLUMN source SET STORAGE EXTERNAL;
{{end}}
