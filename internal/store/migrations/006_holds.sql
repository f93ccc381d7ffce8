-- marks is a set of bits: see marks.go. The previous release, which runs beside this one during an upgrade, leaves both columns
-- as they are but changes checked. So marks counts only while marked equals checked.
ALTER TABLE documents ADD COLUMN marks  INTEGER NOT NULL DEFAULT 0;
ALTER TABLE documents ADD COLUMN marked BIGINT NOT NULL DEFAULT -1;

-- The harmful changes that wait for the brake, or for an operator: see holds.go.
-- list is 0 until the brake has put the hold on a list, and due is when its document is next looked at.
CREATE TABLE holds (
    uuid           {{.Key}} PRIMARY KEY,
    key_hash       BIGINT NOT NULL,
    harm           TEXT NOT NULL,
    change         BIGINT NOT NULL,
    detail         TEXT NOT NULL,
    found_by       TEXT NOT NULL,
    asked          BOOLEAN NOT NULL,
    transaction_id TEXT NOT NULL,
    since          BIGINT NOT NULL,
    not_before     BIGINT NOT NULL,
    due            BIGINT NOT NULL,
    status         TEXT NOT NULL DEFAULT 'waiting',
    why            TEXT NOT NULL DEFAULT '',
    list           BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX holds_by_due ON holds (due);
CREATE INDEX holds_by_list ON holds (list);
