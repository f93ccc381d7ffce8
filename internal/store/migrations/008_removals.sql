-- The job that carries a removal to a document's dependants also carries it to the outputs.
INSERT INTO queue (kind, key, key_hash, transaction_id) SELECT 'removal', key, key_hash, transaction_id FROM queue WHERE kind = 'hide'
ON CONFLICT DO NOTHING;
DELETE FROM queue WHERE kind = 'hide';

{{if .Postgres}}
-- Release 8666825 kept the first release's own queues, with triggers that copied their new rows to the one queue.
DO $$
DECLARE copied regclass;
BEGIN
    FOR copied IN SELECT tgrelid FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
        WHERE tgname = 'copy_to_queue' AND relname <> 'front_pressings' AND pg_table_is_visible(tgrelid)
    LOOP
        EXECUTE format('DROP TABLE %s', copied);
    END LOOP;
END $$;
DROP FUNCTION IF EXISTS copy_to_queue, copy_edit_to_queue, mark_recipe_v2 CASCADE;
{{end}}
