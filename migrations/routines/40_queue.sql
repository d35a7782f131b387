-- The hot path: find arrivals, take them, claim work items, record outcomes.
-- Scans start from a floor that the node remembers, so that dead rows, which an
-- old snapshot keeps in the indexes, are not read again and again.

-- Makes publishers notify, and says who has the wake lock: this session, another
-- node, or the publishers themselves. Those may stay open for long, so the wait
-- for them is short. While it lasts, other publishers notify already.
CREATE OR REPLACE FUNCTION distributor.take_wake_lock() RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '50ms' AS $$
BEGIN
    IF pg_try_advisory_lock(1684632436, 0) THEN
        RETURN 'this node';
    ELSIF NOT pg_try_advisory_lock_shared(1684632436, 0) THEN
        RETURN 'another node';
    END IF;
    PERFORM pg_advisory_unlock_shared(1684632436, 0);
    PERFORM pg_advisory_lock(1684632436, 0);
    RETURN 'this node';
EXCEPTION WHEN lock_not_available THEN
    RETURN 'publishers';
END $$;
COMMENT ON FUNCTION distributor.take_wake_lock IS 'Internal: lets a node sleep until a publisher wakes it.';

-- The oldest transaction with arrivals in each class, among those that an
-- earlier snapshot could not see.
CREATE OR REPLACE FUNCTION distributor.find_arrivals(class_ids integer[], seen pg_snapshot)
RETURNS TABLE (class_id integer, xid xid8)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT c, least(
        (SELECT a.xid FROM distributor.arrivals a WHERE a.class_id = c AND a.xid >= pg_snapshot_xmax(seen) ORDER BY a.xid LIMIT 1),
        (SELECT x FROM pg_snapshot_xip(seen) x,
            LATERAL (SELECT FROM distributor.arrivals a WHERE a.class_id = c AND a.xid = x LIMIT 1) a ORDER BY x LIMIT 1))
    FROM unnest(class_ids) c
    OFFSET 0;
END;
COMMENT ON FUNCTION distributor.find_arrivals IS 'Internal: which classes have new arrivals.';

-- Takes whole transactions, of about batch notifications in all. They share a
-- row, unless they are wanted apart or committed late. A larger transaction moves to
-- the queue instead, to be cut from there. A last row without ids says where more may follow.
CREATE OR REPLACE FUNCTION distributor.take_arrivals(class integer, floor xid8, batch integer, apart boolean)
RETURNS TABLE (more xid8, ids int8multirange, published_at timestamptz, committed_at timestamptz)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The transaction that fills the batch, if any does.
    last  xid8;
    large boolean;
BEGIN
    -- One statement, so that a large transaction cannot commit between the count and the taking.
    FOR last, large, ids, published_at, committed_at IN
        WITH filling AS MATERIALIZED (
            SELECT s.xid, (SELECT sum(a.size) FROM distributor.arrivals a WHERE a.class_id = class AND a.xid = s.xid) > batch AS too_large
            FROM (SELECT a.xid, sum(a.size) OVER (ORDER BY a.xid ROWS UNBOUNDED PRECEDING) AS total
                  FROM distributor.arrivals a WHERE a.class_id = class AND a.xid >= floor) s
            WHERE s.total > batch LIMIT 1
        ), taken AS (
            DELETE FROM distributor.arrivals a
            WHERE a.class_id = class AND a.xid BETWEEN floor AND coalesce((SELECT xid FROM filling), '18446744073709551615')
              AND a.xid IS DISTINCT FROM (SELECT xid FROM filling WHERE too_large)
            RETURNING a.xid, distributor.ids_of(a) AS ids, a.published_at, a.committed_at
        )
        SELECT NULL::xid8, NULL::boolean, range_agg(t.r), max(t.published_at), max(t.committed_at)
        FROM (SELECT *, unnest(taken.ids) AS r FROM taken) t
        GROUP BY CASE WHEN apart OR t.xid IN (SELECT late.xid FROM taken late WHERE late.committed_at IS NOT NULL) THEN t.xid END
        UNION ALL
        SELECT xid, too_large, NULL, NULL, NULL FROM filling
    LOOP
        IF large THEN
            WITH taken AS (
                DELETE FROM distributor.arrivals a WHERE a.class_id = class AND a.xid = last
                RETURNING distributor.ids_of(a) AS ids, a.published_at, a.committed_at)
            INSERT INTO distributor.queue (class_id, bulk, pending, size, created_at, age_from)
            SELECT class, true, range_agg(r), sum(upper(r) - lower(r)), max(t.published_at), max(t.committed_at)
            FROM taken t, unnest(t.ids) r GROUP BY lower(r) >> 12 ORDER BY lower(r) >> 12;
        END IF;
        more := last;
        RETURN NEXT;
    END LOOP;
END $$;
COMMENT ON FUNCTION distributor.take_arrivals IS 'Internal: removes a class''s oldest arrivals, for the caller to queue in the same transaction.';

CREATE OR REPLACE FUNCTION distributor.take_unrouted(class integer, is_bulk boolean, floor timestamptz, batch bigint)
RETURNS SETOF distributor.queue
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    total bigint := 0;
    taken bigint[] := '{}';
    seen  record;
BEGIN
    FOR seen IN
        SELECT q.id, q.size FROM distributor.queue q
        WHERE q.class_id = class AND q.channel = '' AND q.bulk = is_bulk AND q.node_id IS NULL
          AND q.due_at BETWEEN floor AND distributor.now()
        ORDER BY q.due_at, q.id
    LOOP
        taken := taken || seen.id;
        total := total + seen.size;
        EXIT WHEN total >= batch;
    END LOOP;
    RETURN QUERY DELETE FROM distributor.queue q WHERE q.id = ANY (taken) RETURNING q.*;
END $$;
COMMENT ON FUNCTION distributor.take_unrouted IS 'Internal: removes due notifications that have no channel yet, for the caller to route in the same transaction.';

-- An entry's id is the number of the change that it goes with, if any.
CREATE OR REPLACE FUNCTION distributor.add_outcomes(entries json, fenced bigint[] DEFAULT '{}') RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO distributor.outcomes (class_id, block, ids, size, result, status, attempt, reply, messages, members, replies,
        addresses, message_of, bodies, channel, destination, work_item_id, batch_id, generation, node, definition,
        due_at, started_at, finished_at)
    SELECT o.class_id, o.block, o.ids, o.size, o.result, o.status, o.attempt, o.reply, coalesce(o.messages, 0), o.members, o.replies,
        o.addresses, o.message_of, o.bodies, o.channel, o.destination, o.work_item_id, o.batch_id, coalesce(o.generation, 0), o.node, o.definition,
        o.due_at, o.started_at, o.finished_at
    FROM json_populate_recordset(NULL::distributor.outcomes, entries) o
    WHERE o.id <> ALL (fenced) IS NOT FALSE;
END $$;
COMMENT ON FUNCTION distributor.add_outcomes IS 'Internal: appends outcomes, except those of the fenced changes.';

CREATE OR REPLACE FUNCTION distributor.add_to_queue(entries json, batch bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO distributor.queue (class_id, channel, destination, batch_id, bulk, pending, size, members, digests, row_bytes,
        generation, requeued, age_from, newest_at, due_at, waiting)
    SELECT q.class_id, coalesce(q.channel, ''), coalesce(q.destination, ''), CASE WHEN q.channel <> '' THEN batch END,
        q.bulk IS TRUE, q.pending, q.size, q.members, q.digests, coalesce(q.row_bytes, 0), coalesce(q.generation, 0),
        q.requeued IS TRUE, q.age_from, q.newest_at, coalesce(q.due_at, distributor.now()), q.waiting
    FROM json_populate_recordset(NULL::distributor.queue, entries) q;
END $$;
COMMENT ON FUNCTION distributor.add_to_queue IS 'Internal: adds work items, and notifications that are not due yet.';

-- Leases the oldest due work items of one class and channel. A node asks for no
-- more than it can start on soon: at most items work items, stopping once it
-- has budget notifications or 8 MB. Where each address is a destination,
-- allowances gives the like for each origin (or destination, if by_destination),
-- with the key "" for all others, so that work for a slow one is passed over.
CREATE OR REPLACE FUNCTION distributor.claim(
    node uuid, token bigint, class integer, channel_name text, is_bulk boolean, floor timestamptz,
    items integer, budget integer, allowances jsonb, by_destination boolean
) RETURNS SETOF distributor.queue
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    chosen bigint[];
BEGIN
    -- Large work items fill the budget after a few, and the rest need no look.
    items := least(items, (
        SELECT 8 + 4 * budget / greatest(q.size, 1) FROM distributor.queue q
        WHERE q.class_id = class AND q.channel = channel_name AND q.bulk = is_bulk AND q.node_id IS NULL AND q.due_at >= floor
        ORDER BY q.due_at, q.id LIMIT 1));
    WITH due AS (
        SELECT q.id, q.due_at, q.size, q.size * q.row_bytes AS bytes, u.unit, a.allowance
        FROM distributor.queue q,
            LATERAL (SELECT CASE WHEN by_destination THEN q.destination ELSE split_part(q.destination, '/#', 1) END AS unit) u,
            LATERAL (SELECT coalesce(allowances -> q.destination, allowances -> u.unit, allowances -> '')::integer AS allowance) a
        WHERE q.class_id = class AND q.channel = channel_name AND q.bulk = is_bulk AND q.node_id IS NULL
          AND q.due_at BETWEEN floor AND distributor.now() AND a.allowance > 0
        ORDER BY q.due_at, q.id LIMIT items
    ), allowed AS (
        SELECT *, sum(size) OVER (PARTITION BY unit ORDER BY due_at, id) - size AS before FROM due
    ), counted AS (
        SELECT id, sum(size) OVER oldest - size AS before, sum(bytes) OVER oldest - bytes AS bytes_before
        FROM allowed WHERE before < allowance WINDOW oldest AS (ORDER BY due_at, id)
    )
    SELECT array_agg(id) INTO chosen FROM counted WHERE before < budget AND bytes_before < 8 << 20;

    RETURN QUERY
        UPDATE distributor.queue q
        SET node_id = node, lease = token, step = 0, claims = q.claims + 1, claimed_at = distributor.now()
        WHERE q.id = ANY (ARRAY(
            -- Written so that the planner takes the primary key and not queue_due.
            SELECT l.id FROM distributor.queue l
            WHERE l.id = ANY (chosen) AND l.lease IS NULL AND l.due_at <= distributor.now() FOR UPDATE SKIP LOCKED))
        RETURNING q.*;
END $$;
COMMENT ON FUNCTION distributor.claim IS 'Internal: leases due work items to a node.';

-- Applies each change whose lease and step are current, with its outcomes, and
-- returns the numbers of those whose lease is lost. Changes have numbers because
-- one work item can come twice: under a lease that the node lost, and under its
-- next. A repeated call changes nothing, so a node that got no answer just calls again.
CREATE OR REPLACE FUNCTION distributor.record(changes json, entries json, interrupts bigint) RETURNS bigint[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    c      record;
    item   distributor.queue;
    fenced bigint[] := '{}';
    lost   bigint[] := '{}';
BEGIN
    FOR c IN SELECT * FROM json_to_recordset(changes) AS (
        number bigint, id bigint, lease bigint, step integer, pending int8multirange, size bigint, deferred int8multirange, suspect bigint,
        paused int8multirange, rerouted int8multirange,
        release boolean, retries integer, waiting text, due_at timestamptz, backing_off_since timestamptz,
        destination text, row_bytes integer)
    LOOP
        IF c.size IS NULL THEN
            DELETE FROM distributor.queue q WHERE q.id = c.id AND q.lease = c.lease AND q.step = c.step RETURNING * INTO item;
        ELSE
            UPDATE distributor.queue q
            SET pending = c.pending, size = c.size, deferred = coalesce(c.deferred, '{}'), step = q.step + 1,
                suspect = c.suspect, strikes = CASE WHEN q.suspect = c.suspect THEN q.strikes ELSE 0 END
            WHERE q.id = c.id AND q.lease = c.lease AND q.step = c.step RETURNING * INTO item;
        END IF;
        IF NOT FOUND THEN
            fenced := fenced || c.number;
            -- A database that went back in time has forgotten earlier steps.
            UPDATE distributor.queue q SET node_id = NULL, lease = NULL WHERE q.id = c.id AND q.lease = c.lease AND q.step < c.step;
            IF NOT EXISTS (SELECT FROM distributor.queue q WHERE q.id = c.id AND q.lease = c.lease) THEN
                lost := lost || c.number;
            END IF;
            CONTINUE;
        END IF;

        IF c.paused IS NOT NULL OR c.rerouted IS NOT NULL THEN
            -- If a control ran since the node saw the pause, it may be lifted already.
            INSERT INTO distributor.queue (class_id, bulk, pending, size, generation, requeued, age_from, cancelling, waiting, due_at)
            SELECT item.class_id, item.bulk, moved.ids, distributor.id_count(moved.ids), item.generation, true, item.age_from, item.cancelling,
                CASE WHEN moved.parked THEN 'paused' END, CASE WHEN moved.parked THEN 'infinity' ELSE distributor.now() END
            FROM (VALUES (c.rerouted, false), (c.paused, $3 = (SELECT s.interrupts FROM distributor.signals s FOR SHARE))) moved (ids, parked)
            WHERE moved.ids IS NOT NULL;
        END IF;
        IF c.release AND c.size IS NOT NULL THEN
            UPDATE distributor.queue q
            SET node_id = NULL, lease = NULL, crashes = 0, suspect = NULL, strikes = 0, retries = coalesce(c.retries, 0),
                waiting = c.waiting, due_at = c.due_at, backing_off_since = c.backing_off_since,
                destination = coalesce(c.destination, ''), row_bytes = coalesce(c.row_bytes, 0)
            WHERE q.id = c.id;
        END IF;
    END LOOP;
    IF entries IS NOT NULL THEN
        PERFORM distributor.add_outcomes(entries, fenced);
    END IF;
    RETURN lost;
END $$;
COMMENT ON FUNCTION distributor.record IS 'Internal: commits the progress of many work items at once.';

-- Frees the work items of nodes whose lease ran out, keeping their place in the
-- queue, and names those nodes.
CREATE OR REPLACE FUNCTION distributor.reap() RETURNS text[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = on AS $$
DECLARE
    dead text[];
BEGIN
    WITH gone AS (DELETE FROM distributor.node_leases WHERE expires_at < clock_timestamp() RETURNING name)
    SELECT array_agg(name) INTO dead FROM gone;
    UPDATE distributor.queue q
    SET node_id = NULL, lease = NULL, crashes = q.crashes + 1, strikes = q.strikes + (q.suspect IS NOT NULL)::integer
    WHERE q.node_id IS NOT NULL AND q.node_id NOT IN (SELECT id FROM distributor.node_leases);
    IF FOUND THEN
        PERFORM distributor.signal();
    END IF;
    DELETE FROM distributor.back_offs WHERE until < distributor.now() - interval '1 minute';
    DELETE FROM distributor.rate_ledgers WHERE expires_at < clock_timestamp();
    RETURN dead;
END $$;
COMMENT ON FUNCTION distributor.reap IS 'Internal: takes work back from dead nodes.';
