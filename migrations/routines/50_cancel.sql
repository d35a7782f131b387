-- Cancelling marks ids in the queue. They are settled at once if no node holds
-- the row, and otherwise when the node lets go, so that a message that was
-- already on the wire is recorded as what it was.

CREATE OR REPLACE FUNCTION distributor.settle_cancelled() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    cancelled int8multirange := NEW.pending * NEW.cancelling;
BEGIN
    INSERT INTO distributor.outcomes (class_id, block, ids, size, status, channel, destination, work_item_id, batch_id, generation)
    SELECT NEW.class_id, b.block, b.ids, distributor.id_count(b.ids), 'cancelled', nullif(NEW.channel, ''),
           nullif(NEW.destination, ''), CASE WHEN NEW.channel <> '' THEN NEW.id END, NEW.batch_id, NEW.generation
    FROM distributor.id_blocks(cancelled) b;
    NEW.pending := NEW.pending - cancelled;
    NEW.deferred := NEW.deferred - cancelled;
    NEW.size := distributor.id_count(NEW.pending);
    NEW.cancelling := NULL;
    IF NEW.size = 0 THEN
        -- The next claim removes it.
        NEW.due_at := distributor.now();
    END IF;
    RETURN NEW;
END $$;
COMMENT ON FUNCTION distributor.settle_cancelled IS 'Internal: ends the notifications marked in queue.cancelling.';

CREATE OR REPLACE TRIGGER settle_cancelled BEFORE INSERT OR UPDATE ON distributor.queue
FOR EACH ROW WHEN (NEW.cancelling IS NOT NULL AND NEW.node_id IS NULL) EXECUTE FUNCTION distributor.settle_cancelled();

CREATE OR REPLACE FUNCTION distributor.with_digests(ids int8multirange, digests int8multirange[]) RETURNS int8multirange
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ids + coalesce((SELECT range_agg(r) FROM unnest(digests) d, unnest(d) r WHERE d && ids), '{}');
COMMENT ON FUNCTION distributor.with_digests IS 'Internal: a set of ids, with the rest of each digest that it touches.';

CREATE OR REPLACE FUNCTION distributor.cancel_ids(class_id integer, ids int8multirange) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    total  bigint := 0;
    marked bigint;
BEGIN
    PERFORM distributor.lock_class($1);
    WITH hit AS (
        SELECT a.ctid, distributor.ids_of(a) * $2 AS ids FROM distributor.arrivals a WHERE a.class_id = $1 AND distributor.ids_of(a) && $2
    ), taken AS (
        UPDATE distributor.arrivals a SET scattered = distributor.ids_of(a) - hit.ids, size = a.size - distributor.id_count(hit.ids)
        FROM hit WHERE a.ctid = hit.ctid
    )
    INSERT INTO distributor.queue (class_id, pending, size)
    SELECT $1, range_agg(r), distributor.id_count(range_agg(r)) FROM hit, unnest(hit.ids) r HAVING count(*) > 0;

    -- A node may move ids to a new row meanwhile, which only the next pass sees.
    FOR pass IN 1..2 LOOP
        WITH hit AS (
            SELECT q.id, q.pending * distributor.with_digests(q.pending * $2, q.digests) - coalesce(q.cancelling, '{}') AS ids
            FROM distributor.queue q WHERE q.class_id = $1 AND q.pending && $2 ORDER BY q.id FOR UPDATE
        ), marks AS (
            UPDATE distributor.queue q SET cancelling = coalesce(q.cancelling, '{}') + hit.ids
            FROM hit WHERE q.id = hit.id AND NOT isempty(hit.ids)
        )
        SELECT coalesce(sum(distributor.id_count(hit.ids)), 0) INTO marked FROM hit;
        total := total + marked;
    END LOOP;
    DELETE FROM distributor.queue q WHERE q.class_id = $1 AND q.size = 0 AND q.node_id IS NULL;
    PERFORM distributor.signal(interrupt => true);
    RETURN total;
END $$;
COMMENT ON FUNCTION distributor.cancel_ids IS 'Internal: cancels those of the ids that are unfinished, with the rest of their digests, and counts them.';
