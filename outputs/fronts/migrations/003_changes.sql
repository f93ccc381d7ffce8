-- changes rises before each search for the fronts that a change touches. A pressing that has seen it stand still has missed none.
ALTER TABLE front_config ADD COLUMN changes BIGINT NOT NULL DEFAULT 0;

-- This release presses more of the editors' files, and leaves out what the first answered wrongly.
UPDATE queue SET due = 1, latest = 1 WHERE kind IN ('press:live', 'press:draft');
