-- A notification is a row of its class table, written once and never updated.
-- Its id is at every moment in exactly one of three places:
--
--   arrivals                committed, and not yet seen by a node
--   queue.pending           waiting to be routed, or part of a work item
--   outcomes.ids            finished: status is set, and it is not superseded
--
-- Every move from one place to another is a single transaction.

CREATE FUNCTION distributor.now() RETURNS timestamptz
LANGUAGE sql STABLE PARALLEL SAFE
RETURN statement_timestamp();
COMMENT ON FUNCTION distributor.now IS 'The clock of every schedule. Leases use the real one.';

CREATE TABLE distributor.applications (
    name        text PRIMARY KEY,
    schema_name text NOT NULL,
    quantum     interval NOT NULL CHECK (quantum > '0'),
    retention   interval
);
CREATE UNIQUE INDEX applications_name ON distributor.applications (lower(name));
COMMENT ON TABLE distributor.applications IS 'Internal: the applications applied so far. A NULL retention means no vacuum.';

CREATE TABLE distributor.classes (
    id              integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    application     text NOT NULL REFERENCES distributor.applications ON UPDATE CASCADE,
    name            text NOT NULL,
    schema_name     text NOT NULL,
    table_name      text NOT NULL,
    -- Makes message ids unique across databases.
    uid             uuid NOT NULL DEFAULT gen_random_uuid(),
    -- [{"name": "OrderId", "type": "integer"}], as last applied.
    fields          jsonb NOT NULL DEFAULT '[]',
    digest          boolean NOT NULL DEFAULT false,
    -- It has ever expired or made digests, for which the time of a commit counts.
    timed           boolean NOT NULL DEFAULT false,
    -- The only channel that the class can use, if there is just one.
    default_channel text,
    -- When its digests last closed.
    closed_at       timestamptz,
    UNIQUE (schema_name, table_name)
);
CREATE UNIQUE INDEX classes_name ON distributor.classes (lower(application), lower(name));
COMMENT ON TABLE distributor.classes IS 'Internal: the notification classes applied so far.';

CREATE TABLE distributor.routes (
    class_id    integer NOT NULL REFERENCES distributor.classes,
    channel     text NOT NULL CHECK (channel <> ''),
    protocol    text NOT NULL,
    -- Empty if each address is its own destination.
    destination text NOT NULL,
    PRIMARY KEY (class_id, channel)
);
COMMENT ON TABLE distributor.routes IS 'Internal: every channel that a class could use in any definition applied so far.';

CREATE TABLE distributor.subscriber_devices (
    subscriber_id         text NOT NULL,
    device_name           text NOT NULL,
    device_type_name      text,
    device_address        text,
    delivery_channel_name text,
    PRIMARY KEY (subscriber_id, device_name)
);
COMMENT ON TABLE distributor.subscriber_devices IS 'Where to reach each subscriber. Read at every attempt for notifications that have a SubscriberId and no DeviceAddress.';

CREATE TABLE distributor.device_secrets (
    subscriber_id text NOT NULL,
    device_name   text NOT NULL,
    secrets       text[] NOT NULL,
    PRIMARY KEY (subscriber_id, device_name),
    FOREIGN KEY (subscriber_id, device_name) REFERENCES distributor.subscriber_devices ON UPDATE CASCADE ON DELETE CASCADE
);
COMMENT ON TABLE distributor.device_secrets IS 'Internal: signing secrets, written by set_device_secrets and read by the service alone.';

CREATE FUNCTION distributor.address_key(address text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN strpos(address, '://') > 0 THEN btrim(address)
    WHEN strpos(address, '<') > 0 THEN lower(btrim(split_part(address, '<', -1), '> '))
    ELSE lower(btrim(address))
END;
COMMENT ON FUNCTION distributor.address_key IS 'An address as it is compared: a URL exactly, any other without display name or letter case.';

CREATE TABLE distributor.suppressions (
    channel    text NOT NULL,
    address    text NOT NULL,
    reason     text,
    created_at timestamptz NOT NULL DEFAULT distributor.now(),
    PRIMARY KEY (channel, address)
);
CREATE INDEX suppressions_key ON distributor.suppressions USING hash (distributor.address_key(address));
COMMENT ON TABLE distributor.suppressions IS 'Addresses that get nothing more on a channel. Checked at every attempt; add and remove rows freely.';

CREATE TABLE distributor.arrivals (
    class_id     integer NOT NULL,
    xid          xid8 NOT NULL DEFAULT pg_current_xact_id(),
    -- Its ids are the size that come just below bound, unless scattered lists them:
    -- a publisher would pay for making a range. The function ids_of reads both.
    bound        bigint,
    size         bigint NOT NULL,
    scattered    int8multirange,
    published_at timestamptz NOT NULL DEFAULT distributor.now(),
    -- If its class is timed, committed_at is set when that came well after the insert.
    timed        boolean NOT NULL,
    committed_at timestamptz
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);
CREATE INDEX arrivals_xid ON distributor.arrivals (class_id, xid);
-- A publication FOR ALL TABLES would otherwise refuse every delete.
ALTER TABLE distributor.arrivals REPLICA IDENTITY FULL;
COMMENT ON TABLE distributor.arrivals IS 'Internal: the ids that each publishing statement added, until a node batches them.';

CREATE SEQUENCE distributor.batch_ids;

-- These are domains because a table's own checks are parsed again by every statement.
CREATE DOMAIN distributor.wait AS text CHECK (VALUE IN ('send_after', 'digest', 'retry', 'back_off', 'paused', 'database'));
CREATE DOMAIN distributor.result AS text CHECK (VALUE IN (
    'started', 'delivered', 'retry', 'rejected', 'back_off', 'channel_fault', 'timeout', 'interrupted', 'unformattable'));
CREATE DOMAIN distributor.status AS text CHECK (VALUE IN ('delivered', 'failed', 'expired', 'cancelled', 'suppressed'));

CREATE TABLE distributor.queue (
    id                bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    class_id          integer NOT NULL,
    -- Empty until the notifications are routed, which happens when they are
    -- due. A row with a channel is a work item.
    channel           text NOT NULL DEFAULT '',
    destination       text NOT NULL DEFAULT '',
    batch_id          bigint,
    -- Part of a huge transaction. These are claimed apart from the others, so
    -- that small transactions do not wait behind them.
    bulk              boolean NOT NULL DEFAULT false,
    -- What is unfinished, and how many that is.
    pending           int8multirange NOT NULL,
    size              bigint NOT NULL,
    -- Of a multicast work item: all that it began with, so that every attempt
    -- forms the same recipient lists.
    members           int8multirange,
    -- Of a digest work item: the members of each digest.
    digests           int8multirange[],
    -- The largest notification, which bounds how many are read at once. It is 0
    -- while the route of a lone notification is only a guess.
    row_bytes         integer NOT NULL DEFAULT 0,
    -- How many corrections came before. It is part of the message id.
    generation        integer NOT NULL DEFAULT 0,
    -- These notifications may have outcomes from an earlier work item.
    requeued          boolean NOT NULL DEFAULT false,
    -- Age counts from no earlier than this: a late commit, a closing, a replay.
    age_from          timestamptz,
    -- Of a work item: none of its notifications became due after this.
    newest_at         timestamptz,
    created_at        timestamptz NOT NULL DEFAULT distributor.now(),
    due_at            timestamptz NOT NULL DEFAULT distributor.now(),
    -- Why due_at was put off.
    waiting           distributor.wait,
    -- How many delays of the retry schedule are used up.
    retries           integer NOT NULL DEFAULT 0,
    -- Failed in an attempt that was interrupted: they wait for its retry delay.
    deferred          int8multirange NOT NULL DEFAULT '{}',
    backing_off_since timestamptz,
    -- To be cancelled as soon as no node holds the row.
    cancelling        int8multirange,

    -- The lease, of a work item only: node_id and lease are set together. Its
    -- holder alone changes pending, and quotes lease and step.
    node_id           uuid,
    lease             bigint,
    step              integer NOT NULL DEFAULT 0,
    claims            integer NOT NULL DEFAULT 0,
    claimed_at        timestamptz,

    -- How many holders in a row died. From the second, a node names each
    -- notification here before touching it, and a death is a strike against it.
    crashes           integer NOT NULL DEFAULT 0,
    suspect           bigint,
    strikes           integer NOT NULL DEFAULT 0
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);
CREATE INDEX queue_due ON distributor.queue (class_id, channel, bulk, due_at, id) WHERE node_id IS NULL;
COMMENT ON TABLE distributor.queue IS 'Internal: unfinished notifications, as sets of ids. See the view work_items.';

-- One row tells of notifications in one block of 1,024 ids that fared alike.
CREATE TABLE distributor.outcomes (
    class_id     integer NOT NULL,
    block        bigint NOT NULL,
    id           bigint GENERATED ALWAYS AS IDENTITY,
    ids          int8multirange NOT NULL,
    size         integer NOT NULL,

    -- What an attempt came to; NULL if they ended without one. 'started' is
    -- only LogBeforeDeliveryAttempts announcing an attempt.
    result       distributor.result,
    -- The state that they ended in; NULL if they go on.
    status       distributor.status,
    -- Those that were replayed since, so that status no longer holds for them.
    superseded   int8multirange NOT NULL DEFAULT '{}',
    -- Attempts so far, this one included; a channel fault is not counted.
    -- NULL if the writer did not know: earlier rows then tell.
    attempt      integer,
    -- The reply or cause, if they share one. Failures always do.
    reply        text,
    -- How many messages went on the wire. Each counts in one row only.
    messages     integer NOT NULL DEFAULT 0,

    -- What differs between them, in the order of members. Each may be NULL.
    members      bigint[],
    replies      text[],
    -- The address used, where it was not the row's own DeviceAddress.
    addresses    text[],
    -- The first notification of the digest or multicast that each went in.
    message_of   bigint[],
    -- A message's body stands only at the first of its members in this row.
    bodies       text[],

    channel      text,
    destination  text,
    work_item_id bigint,
    batch_id     bigint,
    generation   integer NOT NULL DEFAULT 0,
    node         text,
    -- A hash of the class's definition and templates.
    definition   text,
    -- Their mean time of becoming due, for the time to deliver.
    due_at       timestamptz,
    started_at   timestamptz,
    finished_at  timestamptz NOT NULL DEFAULT distributor.now(),

    PRIMARY KEY (class_id, block, id)
);
COMMENT ON TABLE distributor.outcomes IS 'Internal: every attempt and ending, as sets of ids. See the views notifications and attempts.';

CREATE TABLE distributor.node_leases (
    id          uuid PRIMARY KEY,
    name        text NOT NULL,
    version     text NOT NULL,
    started_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    seen_at     timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires_at  timestamptz NOT NULL,
    -- {"<class id>": {"definition": hash, "channels": [names]}}: what it can deliver.
    serves      jsonb NOT NULL DEFAULT '{}',
    -- [{"channel", "destination", "state", "reason", "since", "concurrency",
    -- "in_flight", "waiting"}]: its held channels and busiest destinations.
    -- A state is held, rate_limited or sending.
    activity    jsonb NOT NULL DEFAULT '[]'
) WITH (fillfactor = 30);
COMMENT ON TABLE distributor.node_leases IS 'Internal: the running nodes. Renewing its row renews all of a node''s leases. See the view nodes.';

CREATE TABLE distributor.signals (
    only_row   boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Nodes look through the whole queue when this changes.
    rescans    bigint NOT NULL DEFAULT 1,
    -- Nodes hand back their work items between messages when this changes.
    interrupts bigint NOT NULL DEFAULT 1
);
INSERT INTO distributor.signals DEFAULT VALUES;
COMMENT ON TABLE distributor.signals IS 'Internal: counters that every node watches.';

CREATE TABLE distributor.pauses (
    id               bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- A NULL matches everything.
    application      text,
    class            text,
    channel          text,
    notification_ids int8multirange,
    subscriber_id    text,
    address          text,
    since            timestamptz,
    until            timestamptz,
    created_at       timestamptz NOT NULL DEFAULT distributor.now(),
    created_by       text NOT NULL DEFAULT session_user
);
COMMENT ON TABLE distributor.pauses IS 'The pauses in force. Change it through pause and resume.';

CREATE TABLE distributor.back_offs (
    channel     text NOT NULL,
    destination text NOT NULL,
    since       timestamptz NOT NULL DEFAULT distributor.now(),
    until       timestamptz NOT NULL,
    reason      text NOT NULL,
    PRIMARY KEY (channel, destination)
);
COMMENT ON TABLE distributor.back_offs IS 'Internal: destinations that asked every node to wait. See the view channels.';

CREATE TABLE distributor.rate_ledgers (
    key        text PRIMARY KEY,
    ledger     bytea NOT NULL DEFAULT '',
    expires_at timestamptz NOT NULL DEFAULT clock_timestamp()
) WITH (fillfactor = 50);
COMMENT ON TABLE distributor.rate_ledgers IS 'Internal: what all nodes together have used of each RateLimit.';

CREATE FUNCTION distributor.prefer_lz4(relation regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    field name;
BEGIN
    FOR field IN SELECT attname FROM pg_attribute WHERE attrelid = relation AND attstorage = 'x' AND attcompression = '' AND NOT attisdropped LOOP
        EXECUTE format('ALTER TABLE %s ALTER %I SET COMPRESSION lz4', relation, field);
    END LOOP;
EXCEPTION WHEN feature_not_supported THEN
    -- The server was built without it.
END $$;
COMMENT ON FUNCTION distributor.prefer_lz4 IS 'Internal: compresses a table''s long values with lz4, which is several times faster than the default.';

SELECT distributor.prefer_lz4(relation) FROM unnest('{distributor.arrivals, distributor.queue, distributor.outcomes}'::regclass[]) relation;
