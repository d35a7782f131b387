-- The text of the views that depend on the class tables. Each class has joins
-- of its own, so that naming a class leaves the others unread. They are written
-- with commas, because the planner copies each JOIN's column list several times.

CREATE OR REPLACE FUNCTION distributor.class_query(class distributor.classes, columns text, joins text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format($q$
        SELECT %s AS class_id, %L::text AS application, %L::text AS class, n.notificationid AS notification_id,
               n._published_at AS created_at, n.subscriberid AS subscriber_id, n.devicename AS device_name,
               n.devicetypename AS device_type, nullif(n.deviceaddress, '') AS own_address,
               nullif(n.deliverychannelname, '') AS own_channel, n.sendafter AS send_after, %s
        FROM %s n, %s$q$,
        coalesce(class.id, 0), class.application, class.name, columns,
        -- With no class at all, the views still need their columns.
        CASE WHEN class.id IS NOT NULL THEN format('%I.%I', class.schema_name, class.table_name) ELSE $q$
            (SELECT 0::bigint notificationid, now() _published_at, '' subscriberid, '' devicename, '' devicetypename,
                    '' deviceaddress, '' deliverychannelname, now() sendafter WHERE false)$q$ END,
        format(joins, coalesce(class.id, 0)))
$$;
COMMENT ON FUNCTION distributor.class_query IS 'Internal: a query of a class table''s built-in columns, with more columns and joins.';

CREATE OR REPLACE FUNCTION distributor.outcomes_query(class distributor.classes, more_columns text DEFAULT '') RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT distributor.class_query(class, $q$
        o.id AS outcome_id, o.result::text, o.status::text, o.superseded, o.attempt, o.reply, o.members, o.replies, o.addresses, o.message_of,
        o.bodies, o.channel, o.destination, o.work_item_id, o.batch_id, o.generation, o.node, o.definition, o.started_at, o.finished_at
        $q$ || more_columns, $q$
        distributor.outcomes o
        WHERE o.class_id = %s AND o.block = n.notificationid >> 10
          AND o.ids @> n.notificationid AND n.notificationid = ANY (distributor.id_array(o.ids))$q$)
$$;
COMMENT ON FUNCTION distributor.outcomes_query IS 'Internal: a query of each notification of a class with each of its outcomes.';

CREATE OR REPLACE FUNCTION distributor.unfinished_query(class distributor.classes) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT distributor.class_query(class, 's.status, u.channel, u.queue_id, u.due_at', $q$
        distributor.unfinished_rows u, distributor.status_slices(u.ids, u.retrying, u.deferred, u.cancelling) s
        WHERE u.class_id = %s AND u.ids @> n.notificationid
          AND s.block = n.notificationid >> 10 AND n.notificationid = ANY (distributor.id_array(s.part))$q$)
$$;
COMMENT ON FUNCTION distributor.unfinished_query IS 'Internal: a query of the unfinished notifications of a class.';

-- coalesce hides the containment from the planner, whose guess at it would make
-- these look-ups seem dear enough to compile.
CREATE OR REPLACE FUNCTION distributor.history_query() RETURNS text
LANGUAGE sql IMMUTABLE
RETURN 'FROM distributor.outcomes h WHERE h.class_id = x.class_id AND h.block = x.notification_id >> 10 AND coalesce(h.ids @> x.notification_id, false)';
COMMENT ON FUNCTION distributor.history_query IS 'Internal: the part of a subquery that finds, as h, the outcomes of the notification x.';

-- The costly columns are subqueries, which run only if they are selected.
CREATE OR REPLACE FUNCTION distributor.states_query(outcomes text, unfinished text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format($q$
        SELECT x.class_id, x.application, x.class, x.notification_id, x.subscriber_id, x.status, x.created_at, x.send_after,
               x.finished, x.queue_id, x.due_at, x.finished_at, x.generation,
               coalesce(x.channel, (
                   SELECT coalesce((SELECT min(r.channel) FROM distributor.routes r
                                    WHERE r.class_id = x.class_id AND lower(r.channel) = lower(named)), named)
                   FROM coalesce(x.own_channel, (SELECT nullif(min(d.delivery_channel_name), '') %1$s),
                                 (SELECT c.default_channel FROM distributor.classes c WHERE c.id = x.class_id)) named)) AS channel,
               coalesce(x.used_address, x.own_address,
                        CASE WHEN x.result IS NULL AND x.subscriber_id IS NOT NULL THEN (SELECT min(d.device_address) %1$s) END) AS address,
               coalesce(x.attempt, (SELECT h.attempt %2$s AND distributor.is_attempt(h.result) ORDER BY h.id DESC LIMIT 1), 0) AS attempts,
               (SELECT coalesce(h.reply, h.replies[array_position(h.members, x.notification_id)]) %2$s
                   AND (h.status <> 'delivered' OR (h.status IS NULL AND h.result <> 'started'))
                   AND (h.reply IS NOT NULL OR h.replies IS NOT NULL) AND h.result IS DISTINCT FROM 'interrupted'
                ORDER BY h.id + 0 DESC LIMIT 1) AS last_error,
               CASE WHEN x.result IS NULL THEN (
                        SELECT h.definition %2$s AND h.result IS NOT NULL ORDER BY h.id DESC LIMIT 1)
                    ELSE x.definition END AS definition
        FROM (
            SELECT %3$s, true AS finished, NULL::bigint AS queue_id, NULL::timestamptz AS due_at, finished_at, generation, result, attempt,
                   definition, addresses[array_position(members, notification_id)] AS used_address
            FROM %4$s o WHERE status IS NOT NULL AND NOT superseded @> notification_id
            UNION ALL
            SELECT %3$s, false, queue_id, due_at, NULL, NULL, NULL, NULL, NULL, NULL FROM %5$s u
        ) x WHERE distributor.without_jit()$q$,
        -- The rule of device_of, which would run with the reader's rights and not the view's.
        $q$FROM distributor.subscriber_devices d
           WHERE x.own_address IS NULL AND d.subscriber_id = x.subscriber_id AND CASE
               WHEN x.device_name <> '' THEN d.device_name = x.device_name
               ELSE coalesce(lower(d.delivery_channel_name) = lower(x.own_channel), true)
                AND coalesce(lower(d.device_type_name) = lower(nullif(x.device_type, '')), true) END
           HAVING count(*) = 1$q$,
        distributor.history_query(),
        'class_id, application, class, notification_id, created_at, subscriber_id, device_name, device_type, own_address, own_channel,
         send_after, status, channel', outcomes, unfinished)
$$;
COMMENT ON FUNCTION distributor.states_query IS 'Internal: the query of the view notifications, with addresses in full, over the rows of outcomes_query and unfinished_query.';

-- The views over all classes take longer to plan the more there are. This does not.
CREATE OR REPLACE FUNCTION distributor.class_states(class_id integer) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT '(' || distributor.states_query('(' || distributor.outcomes_query(c) || ')', '(' || distributor.unfinished_query(c) || ')') || ')'
    FROM distributor.classes c WHERE c.id = $1
$$;
COMMENT ON FUNCTION distributor.class_states IS 'Internal: states_query for one class, as a subquery.';

CREATE OR REPLACE FUNCTION distributor.notifications_query(states text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format($q$
        SELECT s.application, s.class, s.notification_id, s.subscriber_id, s.channel,
               distributor.shown_address(s.address) AS device_address, s.status, s.attempts, s.last_error, s.created_at,
               CASE WHEN s.status IN ('pending', 'retrying') AND NOT EXISTS (
                        SELECT FROM distributor.pauses p WHERE distributor.pause_covers(
                            p, s.application, s.class, s.channel, s.notification_id, s.subscriber_id, s.address, s.created_at))
                    THEN CASE WHEN s.send_after > distributor.now() THEN least(s.send_after, '9999-01-01Z') ELSE nullif(s.due_at, 'infinity') END
               END AS next_attempt_at,
               CASE WHEN s.status = 'delivered' THEN s.finished_at END AS sent_at,
               s.finished_at, s.definition
        FROM %s s$q$, states)
$$;
COMMENT ON FUNCTION distributor.notifications_query IS 'Internal: the query of the view notifications.';

CREATE OR REPLACE FUNCTION distributor.attempts_query(source text, more_columns text DEFAULT '') RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT format($q$
        SELECT x.application, x.class, x.notification_id, x.subscriber_id, x.channel,
               distributor.shown_address(coalesce(x.addresses[array_position(x.members, x.notification_id)], x.own_address)) AS device_address,
               x.destination,
               x.attempt + (x.result = 'started')::integer AS attempt, x.result AS outcome, coalesce(x.replies[array_position(x.members, x.notification_id)], x.reply) AS reply,
               x.node, x.started_at, CASE WHEN x.result <> 'started' THEN x.finished_at END AS finished_at,
               x.definition, x.work_item_id, x.batch_id, x.generation AS correction,
               nullif(x.message_of[array_position(x.members, x.notification_id)], 0) AS message_of,
               x.bodies[CASE WHEN coalesce(x.message_of[array_position(x.members, x.notification_id)], 0) = 0
                             THEN array_position(x.members, x.notification_id)
                             ELSE array_position(x.message_of, x.message_of[array_position(x.members, x.notification_id)]) END] AS body
               %2$s
        FROM %1$s x
        -- An announced attempt shows only until its outcome is known.
        WHERE distributor.without_jit() AND x.result IS NOT NULL AND (x.result <> 'started' OR coalesce((
            SELECT h.result %3$s AND h.id > x.outcome_id ORDER BY h.id LIMIT 1), 'started') = 'started')$q$,
        source, more_columns, distributor.history_query())
$$;
COMMENT ON FUNCTION distributor.attempts_query IS 'Internal: a query of the attempts among the rows of outcomes_query.';

CREATE OR REPLACE FUNCTION distributor.distribution_query(class distributor.classes) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    taken  name[] := ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = 'distributor.attempts'::regclass);
    inside text := '';
    shown  text := '';
    field  record;
    alias  name;
BEGIN
    FOR field IN
        SELECT attname, attnum, array_agg(attname) OVER () AS names FROM pg_attribute
        WHERE attrelid = format('%I.%I', class.schema_name, class.table_name)::regclass
          AND attnum > 0 AND NOT attisdropped AND attname <> '_published_at' ORDER BY attnum
    LOOP
        alias := field.attname;
        WHILE alias = ANY (taken) OR (alias <> field.attname AND alias = ANY (field.names)) LOOP
            alias := 'field_' || alias;
        END LOOP;
        taken := taken || alias;
        inside := inside || format(', n.%I AS field%s', field.attname, field.attnum);
        shown := shown || format(', %s AS %I', CASE field.attname
            WHEN 'deviceaddress' THEN 'distributor.shown_address(coalesce(x.addresses[array_position(x.members, x.notification_id)], x.own_address))'
            WHEN 'deliverychannelname' THEN 'x.channel'
            ELSE 'x.field' || field.attnum END, alias);
    END LOOP;
    RETURN distributor.attempts_query('(' || distributor.outcomes_query(class, inside) || ')', shown);
END $$;
COMMENT ON FUNCTION distributor.distribution_query IS 'Internal: the query of a class''s NotificationDistribution view.';
