-- What the views are built from.

-- The planner cannot estimate joins on containment. Joining on "= ANY (id_array(…))"
-- gives it an index probe with a small estimate, and the cost keeps it from
-- testing every pair instead. So a join from either side takes linear time.
CREATE OR REPLACE FUNCTION distributor.id_array(ids int8multirange) RETURNS bigint[]
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE COST 200
RETURN ARRAY(SELECT generate_series(lower(r), upper(r) - 1) FROM unnest(ids) r);
COMMENT ON FUNCTION distributor.id_array IS 'Internal: the ids of a set, in order.';

-- STRICT keeps it from being inlined, which would lose the estimate.
CREATE OR REPLACE FUNCTION distributor.id_slices(ids int8multirange) RETURNS TABLE (block bigint, ids int8multirange)
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE COST 200 ROWS 1
BEGIN ATOMIC
    SELECT * FROM distributor.id_blocks($1);
END;
COMMENT ON FUNCTION distributor.id_slices IS 'Internal: id_blocks, for joins.';

-- The views have many small expressions and vague estimates, so the server would
-- spend seconds compiling queries that run in milliseconds. Being IMMUTABLE,
-- this is called while a query that uses them is planned, in time to stop that.
CREATE OR REPLACE FUNCTION distributor.without_jit() RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN set_config('jit', 'off', true) IS NOT NULL;
COMMENT ON FUNCTION distributor.without_jit IS 'Internal: turns JIT compilation off for the rest of the transaction.';

CREATE OR REPLACE FUNCTION distributor.url_destination(url text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN lower(regexp_replace(split_part(url, '?', 1), '^(.*?://).*$', '\1')
          || split_part(substring(substr(url, strpos(url, '://') + 3) FROM '^[^/?#]*'), '@', -1))
    || '/#' || left(encode(sha256(convert_to(split_part(url, '?', 1), 'UTF8')), 'hex'), 12);
COMMENT ON FUNCTION distributor.url_destination IS 'Internal: a URL''s origin, then a hash of the URL without its query.';

CREATE OR REPLACE FUNCTION distributor.shown_address(address text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN strpos(split_part(address, '?', 1), '://') = 0 OR address ~ '^[^/@]*://[^/@?]*/#[0-9a-f]{12}$' THEN address
    ELSE distributor.url_destination(address)
END;
COMMENT ON FUNCTION distributor.shown_address IS 'An address as the views show it. A URL can be a credential, so it becomes its origin and a hash.';

CREATE OR REPLACE FUNCTION distributor.is_failure(result text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN result IN ('retry', 'rejected', 'back_off', 'channel_fault', 'timeout', 'unformattable');
COMMENT ON FUNCTION distributor.is_failure IS 'Internal: whether an attempt''s outcome is a failure.';

CREATE OR REPLACE FUNCTION distributor.is_attempt(result text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN result NOT IN ('started', 'channel_fault');
COMMENT ON FUNCTION distributor.is_attempt IS 'Internal: whether an outcome counts among a notification''s attempts.';

CREATE OR REPLACE VIEW distributor.unfinished_rows AS
SELECT q.class_id, q.id AS queue_id, nullif(q.channel, '') AS channel, q.due_at, q.pending AS ids, q.size,
       q.retries > 0 OR q.backing_off_since IS NOT NULL AS retrying, q.deferred, q.cancelling
FROM distributor.queue q
UNION ALL
SELECT a.class_id, NULL, NULL, a.published_at, distributor.ids_of(a), a.size, false, '{}', NULL FROM distributor.arrivals a;
COMMENT ON VIEW distributor.unfinished_rows IS 'Internal: the queue and the arrivals as one.';

-- It has to be small where it is called, since that is once for each class in
-- the view notifications, and a definition can have many.
CREATE OR REPLACE FUNCTION distributor.status_slices(ids int8multirange, retrying boolean, deferred int8multirange, cancelling int8multirange)
RETURNS TABLE (status text, block bigint, part int8multirange)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp COST 1000 ROWS 1 AS $$
DECLARE
    cancelled int8multirange := ids * coalesce(cancelling, '{}');
    failed    int8multirange := CASE WHEN retrying THEN ids ELSE ids * deferred END - cancelled;
    sets      int8multirange[] := ARRAY[ids - failed - cancelled, failed, cancelled];
BEGIN
    FOR i IN 1..3 LOOP
        CONTINUE WHEN isempty(sets[i]);
        status := ('{pending,retrying,cancelled}'::text[])[i];
        block := lower(sets[i]) >> 10;
        part := sets[i];
        -- Most work items lie in one block, and are spared the query.
        IF block = (upper(part) - 1) >> 10 THEN
            RETURN NEXT;
        ELSE
            RETURN QUERY SELECT status, b.block, b.ids FROM distributor.id_blocks(part) b;
        END IF;
    END LOOP;
END $$;
COMMENT ON FUNCTION distributor.status_slices IS 'Internal: a row of unfinished_rows, split by status and block.';

CREATE OR REPLACE VIEW distributor.unfinished_sets AS
SELECT u.class_id, u.queue_id, u.channel, u.due_at, CASE WHEN u.retrying THEN 'retrying' ELSE 'pending' END AS status, u.ids, u.size
FROM distributor.unfinished_rows u WHERE u.cancelling IS NULL AND isempty(u.deferred)
UNION ALL
SELECT u.class_id, u.queue_id, u.channel, u.due_at, s.status, s.part, distributor.id_count(s.part)
FROM distributor.unfinished_rows u, distributor.status_slices(u.ids, u.retrying, u.deferred, u.cancelling) s
WHERE u.cancelling IS NOT NULL OR NOT isempty(u.deferred);
COMMENT ON VIEW distributor.unfinished_sets IS 'Internal: the ids in the queue and the arrivals, in sets that share a status.';
