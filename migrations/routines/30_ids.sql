-- Small functions that the engine, the controls and the views share. Those with
-- standard bodies are resolved when created, so search_path cannot affect them,
-- and Postgres can inline them.

CREATE OR REPLACE FUNCTION distributor.id_count(ids int8multirange) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT coalesce(sum(upper(r) - lower(r)), 0)::bigint FROM unnest(ids) r);
COMMENT ON FUNCTION distributor.id_count IS 'Internal: how many ids a set holds.';

CREATE OR REPLACE FUNCTION distributor.ids_of(arrival distributor.arrivals) RETURNS int8multirange
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(arrival.scattered, int8multirange(int8range(arrival.bound - arrival.size, arrival.bound)));
COMMENT ON FUNCTION distributor.ids_of IS 'Internal: the ids of an arrival.';

CREATE OR REPLACE FUNCTION distributor.id_blocks(ids int8multirange) RETURNS TABLE (block bigint, ids int8multirange)
LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT b, range_agg(r * int8range(b << 10, (b + 1) << 10))
    FROM unnest($1) r, generate_series(lower(r) >> 10, (upper(r) - 1) >> 10) b
    GROUP BY b;
END;
COMMENT ON FUNCTION distributor.id_blocks IS 'Internal: a set of ids, split into the blocks that outcomes are stored by.';

-- matches is how many devices fit. The other columns mean something only if it is 1.
CREATE OR REPLACE FUNCTION distributor.device_of(subscriber text, name text, type text, address text, channel text)
RETURNS TABLE (matches bigint, device_name text, device_type_name text, device_address text, channel text)
LANGUAGE sql STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT * FROM (
        SELECT count(*), min(d.device_name), min(d.device_type_name), min(d.device_address), min(d.delivery_channel_name)
        FROM distributor.subscriber_devices d
        WHERE d.subscriber_id = $1 AND CASE
            WHEN $2 <> '' THEN d.device_name = $2
            ELSE coalesce(lower(d.delivery_channel_name) = lower(nullif($5, '')), true)
             AND coalesce(lower(d.device_type_name) = lower(nullif($3, '')), true)
        END
        OFFSET 0
    ) found
    WHERE $1 IS NOT NULL AND coalesce($4, '') = ''
    OFFSET 0;
END;
COMMENT ON FUNCTION distributor.device_of IS 'Internal: the device that a notification''s built-in columns name. No row if it is addressed directly.';

CREATE OR REPLACE FUNCTION distributor.pause_covers(
    p distributor.pauses, application text, class text, channel text, id bigint, subscriber text, address text, published_at timestamptz
) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (p.application IS NULL OR lower(p.application) = lower(application))
   AND (p.class IS NULL OR lower(p.class) = lower(class))
   AND (p.channel IS NULL OR lower(p.channel) = lower(channel))
   AND (p.notification_ids IS NULL OR p.notification_ids @> id)
   AND (p.subscriber_id IS NULL OR p.subscriber_id = subscriber)
   AND (p.address IS NULL OR distributor.address_key(p.address) = distributor.address_key(address))
   AND (p.since IS NULL OR published_at >= p.since)
   AND (p.until IS NULL OR published_at < p.until);
COMMENT ON FUNCTION distributor.pause_covers IS 'Internal: whether a pause holds a notification.';

CREATE OR REPLACE FUNCTION distributor.signal(interrupt boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE distributor.signals SET rescans = rescans + 1, interrupts = interrupts + interrupt::integer;
    PERFORM pg_notify('distributor', 'signal');
END $$;
COMMENT ON FUNCTION distributor.signal IS 'Internal: makes every node look at the queue again, and with interrupt first hand back what it is running.';

CREATE OR REPLACE FUNCTION distributor.lock_class(class_id integer) RETURNS void
LANGUAGE sql
RETURN pg_advisory_xact_lock(1684632436, class_id);
COMMENT ON FUNCTION distributor.lock_class IS 'Internal: keeps the class from being batched until this transaction ends.';

CREATE OR REPLACE FUNCTION distributor.try_lock_class(class_id integer) RETURNS boolean
LANGUAGE sql
RETURN pg_try_advisory_xact_lock(1684632436, class_id);
COMMENT ON FUNCTION distributor.try_lock_class IS 'Internal: lock_class, unless it would have to wait.';
