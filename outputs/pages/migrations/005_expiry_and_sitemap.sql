-- expires is when a document's pages must be made again, since something on them may no longer be shown, or 0.
ALTER TABLE page_documents ADD COLUMN expires BIGINT NOT NULL DEFAULT 0;

-- unlisted keeps a page out of the sitemap: it is no story, or its publisher keeps it from search engines.
ALTER TABLE page_claims ADD COLUMN unlisted BOOLEAN NOT NULL DEFAULT FALSE;
