-- How a definition becomes tables. Nothing here locks a class table unless it
-- has to change.

CREATE OR REPLACE FUNCTION distributor.create_class_table(schema_name text, table_name text, fields jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('CREATE TABLE %I.%I (
        NotificationId      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        _published_at       timestamptz NOT NULL DEFAULT distributor.now(),
        SubscriberId        text,
        DeviceName          text,
        DeviceTypeName      text,
        DeviceAddress       text,
        DeliveryChannelName text,
        SubscriberLocale    text,
        IdempotencyKey      text UNIQUE,
        SendAfter           timestamptz
        %s)', schema_name, table_name,
        (SELECT string_agg(format(', %I %s', lower(f ->> 'name'), f ->> 'type'), '') FROM jsonb_array_elements(fields) f));
END $$;
COMMENT ON FUNCTION distributor.create_class_table IS 'Internal: creates a table with the built-in columns and the given fields.';

CREATE OR REPLACE FUNCTION distributor.is_wider(wide text, narrow text) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- The type's name, its length or precision, and its scale.
    shape CONSTANT text := '^([^(]+)(?:\((\d+)(?:,(\d+))?\))?';
    w text[] := regexp_match(wide, shape);
    n text[] := regexp_match(narrow, shape);
    integers CONSTANT text[] := '{smallint,integer,bigint}';
    digits integer := coalesce(('{5,10,19}'::integer[])[array_position(integers, narrow)], n[2]::integer);
BEGIN
    RETURN coalesce(CASE
        WHEN n[1] IN ('character', 'character varying', 'text') THEN
            wide IN ('text', 'character varying') OR (w[1] IN (n[1], 'character varying') AND w[2]::integer >= n[2]::integer)
        WHEN wide = ANY (integers) THEN array_position(integers, wide) >= array_position(integers, narrow)
        WHEN w[1] = 'numeric' AND (n[1] = 'numeric' OR narrow = ANY (integers)) THEN
            w[2] IS NULL OR (coalesce(w[3], '0')::integer >= coalesce(n[3], '0')::integer
                AND w[2]::integer - coalesce(w[3], '0')::integer >= digits - coalesce(n[3], '0')::integer)
        ELSE wide = 'double precision' AND narrow IN ('real', 'smallint', 'integer')
    END, false);
END $$;
COMMENT ON FUNCTION distributor.is_wider IS 'Internal: whether one column type holds every value of another of its kind.';

CREATE OR REPLACE FUNCTION distributor.change_field(class distributor.classes, field text, stored text, wanted text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation text := format('%I.%I', class.schema_name, class.table_name);
    -- A narrower type is most likely a rollback, so the column stays as it is.
    keep boolean := distributor.is_wider(stored, wanted) AND NOT distributor.is_wider(wanted, stored);
    lossy boolean;
BEGIN
    IF NOT distributor.is_wider(wanted, stored) THEN
        IF NOT keep THEN
            EXECUTE format('LOCK TABLE %s', relation);
        END IF;
        BEGIN
            EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE %2$I::text::%3$s::text::%4$s::text <> %2$I::text)',
                relation, lower(field), wanted, stored) INTO lossy;
        EXCEPTION WHEN data_exception THEN
            lossy := true;
        END;
        IF lossy THEN
            RAISE 'changing %.% from % to % would lose stored data; keep the type, or add a field with a new name',
                class.name, field, stored, wanted
            USING ERRCODE = 'DS001', COLUMN = field, TABLE = class.name, SCHEMA = class.application;
        END IF;
    END IF;
    IF NOT keep THEN
        PERFORM distributor.remember_readers();
        EXECUTE format('DROP VIEW IF EXISTS %I.%I', class.schema_name, 'ns' || class.table_name || 'notificationdistribution');
        EXECUTE format('ALTER TABLE %s ALTER %2$I TYPE %3$s USING %2$I%4$s', relation, lower(field), wanted,
            CASE WHEN distributor.is_wider(wanted, stored) THEN '' ELSE '::text::' || wanted END);
        PERFORM distributor.prefer_lz4(relation::regclass);
    END IF;
END $$;
COMMENT ON FUNCTION distributor.change_field IS 'Internal: changes a field''s type, unless that would lose stored data.';

CREATE OR REPLACE FUNCTION distributor.define_application(name text, schema_name text, quantum interval, retention interval) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = lower($2)) THEN
        EXECUTE format('CREATE SCHEMA %I', lower($2));
    END IF;
    UPDATE distributor.applications a SET (name, schema_name, quantum, retention) = ($1, lower($2), $3, $4)
    WHERE lower(a.name) = lower($1);
    IF NOT FOUND THEN
        INSERT INTO distributor.applications VALUES ($1, lower($2), $3, $4);
    END IF;
END $$;
COMMENT ON FUNCTION distributor.define_application IS 'Internal: creates or updates an application and its schema.';

CREATE OR REPLACE FUNCTION distributor.define_class(
    application text, name text, fields jsonb, digest boolean, routes jsonb, expires boolean DEFAULT false
) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    home     text := (SELECT a.schema_name FROM distributor.applications a WHERE a.name = $1);
    relation text := format('%I.%I', home, lower($2));
    stored   distributor.classes;
    field    record;
BEGIN
    SELECT * INTO stored FROM distributor.classes c WHERE lower(c.application) = lower($1) AND lower(c.name) = lower($2);
    IF stored.schema_name <> home THEN
        RAISE 'class % is stored in schema %, and moving it to % would leave its notifications behind; set Database/SchemaName back',
            $2, stored.schema_name, home
        USING ERRCODE = 'DS001', TABLE = $2, SCHEMA = $1;
    END IF;
    IF to_regclass(relation) IS NOT NULL AND (stored.id IS NULL OR NOT EXISTS (
        SELECT FROM pg_trigger WHERE tgrelid = to_regclass(relation) AND tgfoid = to_regproc('distributor.note_arrival_' || stored.id))) THEN
        RAISE '% already exists and was not created for this class; rename the class, or give the application its own Database/SchemaName', relation
        USING ERRCODE = 'DS001', TABLE = $2, SCHEMA = $1;
    END IF;

    IF stored.id IS NULL THEN
        INSERT INTO distributor.classes (application, name, schema_name, table_name)
        VALUES ($1, $2, home, lower($2)) RETURNING * INTO stored;
    END IF;
    -- A class that is timed stays so, since nodes may still run the definition before.
    IF to_regclass(relation) IS NULL OR (digest OR expires) AND NOT stored.timed THEN
        UPDATE distributor.classes c SET timed = c.timed OR $4 OR expires WHERE c.id = stored.id RETURNING * INTO stored;
        PERFORM distributor.define_note_arrival(stored);
    END IF;
    IF to_regclass(relation) IS NULL THEN
        -- If the table was dropped, its ids are about to be used again.
        DELETE FROM distributor.arrivals WHERE class_id = stored.id;
        DELETE FROM distributor.queue WHERE class_id = stored.id;
        DELETE FROM distributor.outcomes WHERE class_id = stored.id;
        PERFORM distributor.create_class_table(home, lower($2), fields);
        PERFORM distributor.prefer_lz4(relation::regclass);
        -- ALWAYS, because session_replication_role would skip an ordinary trigger.
        EXECUTE format('
            CREATE TRIGGER distributor_arrival AFTER INSERT ON %1$s REFERENCING NEW TABLE AS inserted
            FOR EACH STATEMENT EXECUTE FUNCTION distributor.note_arrival_%2$s();
            CREATE TRIGGER distributor_truncate AFTER TRUNCATE ON %1$s
            FOR EACH STATEMENT EXECUTE FUNCTION distributor.note_truncate(%2$s);
            ALTER TABLE %1$s ENABLE ALWAYS TRIGGER distributor_arrival, ENABLE ALWAYS TRIGGER distributor_truncate;
            COMMENT ON TABLE %1$s IS ''Notifications: insert a row and it gets delivered.''', relation, stored.id);
    END IF;

    FOR field IN
        SELECT f ->> 'name' AS name, f ->> 'type' AS wanted, format_type(a.atttypid, a.atttypmod) AS present,
               stored.fields @> jsonb_build_array(f) AS applied
        FROM jsonb_array_elements(fields) f
        LEFT JOIN pg_attribute a ON a.attrelid = to_regclass(relation) AND a.attname = lower(f ->> 'name') AND NOT a.attisdropped
    LOOP
        IF field.present IS NULL THEN
            EXECUTE format('ALTER TABLE %s ADD %I %s', relation, lower(field.name), field.wanted);
            PERFORM distributor.prefer_lz4(relation::regclass);
        ELSIF field.present <> field.wanted AND NOT field.applied THEN
            PERFORM distributor.change_field(stored, field.name, field.present, field.wanted);
        END IF;
    END LOOP;

    UPDATE distributor.classes c SET (name, fields, digest, default_channel)
        = ($2, $3, $4, CASE WHEN jsonb_array_length(routes) = 1 THEN routes -> 0 ->> 'channel' END)
    WHERE c.id = stored.id;
    INSERT INTO distributor.routes
    SELECT stored.id, r.* FROM jsonb_to_recordset(routes) r (channel text, protocol text, destination text)
    ON CONFLICT (class_id, channel) DO UPDATE SET protocol = excluded.protocol, destination = excluded.destination;
END $$;
COMMENT ON FUNCTION distributor.define_class IS 'Internal: creates a class table, or adds and widens its fields. It drops nothing.';
