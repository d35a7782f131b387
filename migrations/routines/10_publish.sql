-- What runs inside the publisher's transaction.

-- Each class has its own copy of the trigger function, because constants cost a
-- publisher less than a trigger's arguments.
--
-- A NOTIFY makes commits queue for one lock, so it is sent only while a node
-- sleeps or is about to, which it shows by holding or awaiting the wake lock. A
-- publisher that does not notify keeps that lock shared until it commits, and
-- nodes poll for as long.
CREATE OR REPLACE FUNCTION distributor.define_note_arrival(class distributor.classes) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $define$
BEGIN
    EXECUTE format($template$
CREATE OR REPLACE FUNCTION distributor.note_arrival_%1$s() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    lowest  bigint;
    highest bigint;
    total   bigint;
    noted   boolean;
    ignored text;
BEGIN
    -- Under load most statements add a few rows at most, and are spared a second query.
    INSERT INTO distributor.arrivals (class_id, timed, bound, size)
    SELECT %1$s, %2$L, notificationid + 1, 1 FROM inserted WHERE NOT EXISTS (SELECT FROM inserted OFFSET 8);
    IF FOUND AND pg_try_advisory_xact_lock_shared(1684632436, 0) THEN
        -- NEW is null here, and unlike NULL is no expression to prepare.
        RETURN NEW;
    END IF;
    noted := FOUND;

    SELECT min(notificationid), max(notificationid), count(*) INTO lowest, highest, total FROM inserted;
    IF total = 0 THEN
        RETURN NEW;
    ELSIF NOT noted AND total > highest - lowest THEN
        INSERT INTO distributor.arrivals (class_id, timed, bound, size) VALUES (%1$s, %2$L, highest + 1, total);
    ELSIF NOT noted THEN
        -- Others drew ids meanwhile. Going by blocks bounds the memory of range_agg.
        INSERT INTO distributor.arrivals (class_id, timed, scattered, size)
        SELECT %1$s, %2$L, range_agg(int8range(notificationid, notificationid + 1)), count(*)
        FROM inserted GROUP BY notificationid >> 12;
    END IF;

    IF NOT pg_try_advisory_xact_lock_shared(1684632436, 0)
       AND current_setting('distributor.notify', true) IS DISTINCT FROM 'off' THEN
        -- Naming a lone notification saves the node a search. Only the first is
        -- named, because Postgres drops repeats of one payload.
        -- Assignments, because PERFORM would start the executor.
        ignored := pg_notify('distributor', CASE
            WHEN total = 1 AND current_setting('distributor.named', true) IS DISTINCT FROM 'yes'
            THEN concat_ws(' ', %1$s, pg_current_xact_id(), lowest) ELSE 'arrival' END);
        ignored := set_config('distributor.named', 'yes', true);
    END IF;
    RETURN NEW;
END $$;
COMMENT ON FUNCTION distributor.note_arrival_%1$s IS 'Internal: records the ids that a statement added to a class table, and wakes a sleeping node.';
REVOKE ALL ON FUNCTION distributor.note_arrival_%1$s FROM PUBLIC;
$template$, class.id, class.timed);
END $define$;
COMMENT ON FUNCTION distributor.define_note_arrival IS 'Internal: creates or renews the function of a class table''s insert trigger.';

SELECT distributor.define_note_arrival(c) FROM distributor.classes c;

CREATE OR REPLACE FUNCTION distributor.note_late_commit() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF distributor.now() > NEW.published_at + interval '1 second' THEN
        UPDATE distributor.arrivals SET committed_at = distributor.now() WHERE ctid = NEW.ctid;
    END IF;
    RETURN NULL;
END $$;
COMMENT ON FUNCTION distributor.note_late_commit IS 'Internal: stamps an arrival whose transaction commits well after the insert.';
REVOKE ALL ON FUNCTION distributor.note_late_commit FROM PUBLIC;

-- Postgres parses a trigger's condition at every statement, so this one is made
-- only once a class needs it. Call it last: a publisher locks its class table and
-- then the arrivals, and the other order would deadlock with it.
CREATE OR REPLACE FUNCTION distributor.watch_commits() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM distributor.classes WHERE timed)
       AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = 'distributor.arrivals'::regclass AND tgname = 'note_late_commit') THEN
        CREATE CONSTRAINT TRIGGER note_late_commit AFTER INSERT ON distributor.arrivals
        DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.timed) EXECUTE FUNCTION distributor.note_late_commit();
        ALTER TABLE distributor.arrivals ENABLE ALWAYS TRIGGER note_late_commit;
    END IF;
END $$;
COMMENT ON FUNCTION distributor.watch_commits IS 'Internal: has the late commits of timed classes stamped.';

CREATE OR REPLACE FUNCTION distributor.note_truncate() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM distributor.arrivals WHERE class_id = TG_ARGV[0]::integer;
    DELETE FROM distributor.queue WHERE class_id = TG_ARGV[0]::integer;
    DELETE FROM distributor.outcomes WHERE class_id = TG_ARGV[0]::integer;
    PERFORM distributor.signal(interrupt => true);
    RETURN NULL;
END $$;
COMMENT ON FUNCTION distributor.note_truncate IS 'Internal: forgets the work and history of a truncated class table, whose ids may be used again.';
REVOKE ALL ON FUNCTION distributor.note_truncate FROM PUBLIC;

CREATE OR REPLACE FUNCTION distributor.set_device_secrets(subscriber_id text, device_name text, secrets text[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM FROM distributor.subscriber_devices d WHERE d.subscriber_id = $1 AND d.device_name = $2 FOR UPDATE;
    IF NOT FOUND THEN
        RAISE 'subscriber "%" has no device "%"', $1, $2
        USING ERRCODE = 'foreign_key_violation', HINT = 'Add it to distributor.subscriber_devices first.';
    END IF;
    IF EXISTS (SELECT FROM unnest(secrets) s WHERE coalesce(s, '') = '') THEN
        RAISE 'a secret cannot be empty' USING ERRCODE = 'invalid_parameter_value';
    END IF;
    DELETE FROM distributor.device_secrets s WHERE s.subscriber_id = $1 AND s.device_name = $2;
    INSERT INTO distributor.device_secrets SELECT $1, $2, $3 WHERE cardinality($3) > 0;
END $$;
COMMENT ON FUNCTION distributor.set_device_secrets IS 'Sets the secrets that sign a device''s webhooks: several during a rotation, none to remove them. They cannot be read back.';
REVOKE ALL ON FUNCTION distributor.set_device_secrets FROM PUBLIC;
