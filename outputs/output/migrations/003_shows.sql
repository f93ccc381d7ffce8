-- The other documents whose content the applied message has, separated by spaces.
ALTER TABLE applied ADD COLUMN shows TEXT NOT NULL DEFAULT '';
