\echo Use "ALTER EXTENSION segid UPDATE" to load this file. \quit

-- An ordinary role may run this script with a superuser's rights. So it resolves no name through
-- that role's schemas, and never takes over an object that is not the extension's own.
SET LOCAL search_path = pg_catalog, pg_temp;

DROP FUNCTION segid.share_definition, segid.share_segment;

-- Refills used the user mapping of the catalog's owner, and now use that of segid.hub's owner.
-- Where the former has a mapping, it stays in use.
DO $$
DECLARE
    refiller regrole := (SELECT relowner FROM pg_class WHERE oid = 'segid.generators'::regclass);
BEGIN
    IF EXISTS (SELECT FROM pg_foreign_table JOIN pg_user_mapping ON umserver = ftserver
               WHERE ftrelid = to_regclass('segid.hub') AND umuser IN (0, refiller)) THEN
        EXECUTE format('ALTER FOREIGN TABLE segid.hub OWNER TO %s', refiller);
    END IF;
END $$;

-- New and changed functions. The install script explains them.

CREATE FUNCTION segid.share_definition(name text, may_create boolean, protocol bigint) RETURNS text
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'share_definition_wrapper';
COMMENT ON FUNCTION segid.share_definition IS 'internal: the latest row of a generator, as JSON';

CREATE FUNCTION segid.share_segment(
    name text, scope text, period date, fingerprint bigint, floor bigint, count bigint,
    latest_start bigint, protocol bigint, OUT is_stale boolean, OUT first bigint, OUT last bigint)
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'share_segment_wrapper';
COMMENT ON FUNCTION segid.share_segment IS 'internal: wins a segment for a member';

CREATE FUNCTION segid.confirm_commit() RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'confirm_commit_wrapper';
COMMENT ON FUNCTION segid.confirm_commit IS
    'internal: closes the connection if this transaction commits without its synchronous standbys';

CREATE OR REPLACE FUNCTION segid.admit_member(claimed bigint, proof uuid) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    reached bigint;
BEGIN
    IF EXISTS (SELECT FROM segid.membership) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('database "%s" is itself a member of a hub', current_database()),
            HINT = 'Join that hub instead.';
    END IF;
    IF proof IS NULL OR (claimed BETWEEN 0 AND 1023) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('invalid claim to node %L', claimed),
            HINT = 'Join with segid.join_hub.';
    END IF;
    INSERT INTO segid.members AS m (node, token) SELECT claimed, proof
    WHERE claimed <> segid.own_node()
    ON CONFLICT (node) DO UPDATE SET token = proof, joined_at = now() WHERE m.token IS NULL
    RETURNING horizon INTO reached;
    IF NOT FOUND THEN
        RAISE duplicate_object USING
            MESSAGE = format('node %s is taken by %s', claimed,
                CASE claimed WHEN segid.own_node() THEN 'the hub' ELSE 'another member' END),
            HINT = 'Set segid.node_id to a free value. If a member is gone for good, '
                   'segid.release_node on the hub frees its node.';
    END IF;
    -- A member of 0.1.0 compares these with its own rows, so they have no column that it lacks.
    RETURN jsonb_build_object('horizon', reached, 'generators', (
        SELECT coalesce(jsonb_agg(jsonb_strip_nulls(to_jsonb(g))
            || jsonb_build_object(
                'max_length', max_length, 'scramble_key', scramble_key, 'usage_role', usage_role)), '[]')
        FROM segid.generators g));
END $$;
COMMENT ON FUNCTION segid.admit_member IS 'internal: claims a node for a joining server';

CREATE FUNCTION segid.dismiss_member(claimed bigint, proof uuid, reached bigint) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    hours_ahead numeric := (reached / 1000 - extract(epoch FROM clock_timestamp())) / 3600;
BEGIN
    -- If the reply to an earlier leave was lost, the node is free and the member has drawn on.
    UPDATE segid.members SET token = NULL, horizon = greatest(horizon, reached)
    WHERE node = claimed AND (token = proof OR token IS NULL);
    IF FOUND AND hours_ahead > 26 THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the IDs of node %s are %s hours ahead of the hub''s clock',
                claimed, round(hours_ahead)),
            HINT = 'Correct the clocks, and call segid.reset_clock() on the member. Or leave '
                   'with force => true, and give the node to no other server.';
    END IF;
    RETURN '{}';
END $$;
COMMENT ON FUNCTION segid.dismiss_member IS 'internal: frees the node of a member that leaves';

CREATE FUNCTION segid.answer_bump(asked jsonb, protocol bigint, is_alone boolean) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    hint text;
BEGIN
    RETURN to_jsonb(segid.share_segment(
        asked->>'name', asked->>'scope', (asked->>'period')::date,
        (asked->>'fingerprint')::bigint, (asked->>'floor')::bigint, (asked->>'count')::bigint,
        coalesce((asked->>'latest_start')::bigint, 9223372036854775807), protocol));
EXCEPTION WHEN OTHERS THEN
    IF is_alone THEN
        RAISE;
    END IF;
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN jsonb_build_object('code', SQLSTATE, 'message', SQLERRM, 'hint', hint);
END $$;
COMMENT ON FUNCTION segid.answer_bump IS 'internal: the reply to one bump of a request';

CREATE OR REPLACE FUNCTION segid.answer_member() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    asked    jsonb := NEW.request;
    action   text := asked->>'action';
    claimed  bigint := asked->>'node';
    proof    uuid := asked->>'token';
    protocol bigint := coalesce((asked->>'protocol')::bigint, 1);
BEGIN
    -- The member acts on the reply once this transaction has committed, so that must outlast a
    -- crash and a failover.
    SET LOCAL synchronous_commit = on;
    PERFORM segid.confirm_commit();
    -- A member's worker serves all its counters, so it must not wait long for one. And a member
    -- that vanishes before it commits must not keep the row from the others.
    IF action NOT IN ('join', 'leave') THEN
        SET LOCAL lock_timeout = '100ms';
        SET LOCAL idle_in_transaction_session_timeout = '10s';
    END IF;
    IF action = 'join' THEN
        NEW.reply := segid.admit_member(claimed, proof);
        -- The reply holds every definition, so the member must understand each of them.
        PERFORM segid.share_definition(name, false, protocol) FROM segid.generators;
    ELSIF action = 'leave' THEN
        NEW.reply := segid.dismiss_member(claimed, proof, (asked->>'horizon')::bigint);
    ELSIF NOT EXISTS (SELECT FROM segid.members WHERE node = claimed AND token = proof) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the hub holds no claim of this server to node %s', claimed),
            HINT = 'Call segid.leave_hub() on the member, then join again.';
    ELSIF action = 'define' THEN
        NEW.reply := segid.share_definition(
            asked->>'name', (asked->>'may_create')::boolean, protocol);
        NEW.reply := NEW.reply || jsonb_build_object(
            'is_new', (NEW.reply->>'created_at')::timestamptz >= now());
        IF asked ? 'scope' THEN
            NEW.reply := NEW.reply || jsonb_build_object('settings', (
                SELECT to_jsonb(s) FROM segid.scopes s
                WHERE name = asked->>'name' AND scope = asked->>'scope'));
        END IF;
    ELSIF action = 'bump' AND asked ? 'bumps' THEN
        NEW.reply := jsonb_build_object('bumps', ARRAY(
            SELECT segid.answer_bump(bump, protocol, false)
            FROM jsonb_array_elements(asked->'bumps') bump));
    ELSIF action = 'bump' THEN
        NEW.reply := segid.answer_bump(asked, protocol, true);
    ELSE
        RAISE invalid_parameter_value USING
            MESSAGE = format('unknown request "%s"', action),
            HINT = 'Update segid on the hub to the version that the member has.';
    END IF;
    RETURN NEW;
END $$;
COMMENT ON FUNCTION segid.answer_member IS 'internal: answers a row inserted into hub_requests';

CREATE OR REPLACE FUNCTION segid.release_node(node bigint) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segid.require_superuser('release_node');
    -- How far the lost member got is unknown. It may have been as far ahead as borrowing goes,
    -- with a promotion on top of that.
    UPDATE segid.members m SET token = NULL, horizon = greatest(horizon, 1000 * extract(epoch FROM
        clock_timestamp() + greatest(current_setting('segid.max_drift')::interval, '5 s') + '3 s'))
    WHERE m.node = release_node.node AND token IS NOT NULL;
    RETURN FOUND;
END $$;
COMMENT ON FUNCTION segid.release_node IS
    'on a hub, frees the node ID of a member that is gone for good (superuser only)';

CREATE FUNCTION segid.send_request(sender oid, request text, unanswered text) RETURNS text
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'send_request_wrapper';
COMMENT ON FUNCTION segid.send_request IS
    'internal: inserts into segid.hub through the user mapping of a role, and returns the reply';

CREATE FUNCTION segid.require_superuser_owns(object text, owner oid) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_roles WHERE oid = owner AND rolsuper) THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('%s belongs to %s, who is no superuser', object, owner::regrole),
            HINT = format('Check its options, then run ALTER %s OWNER TO a superuser.', object);
    END IF;
    RETURN true;
END $$;
COMMENT ON FUNCTION segid.require_superuser_owns IS
    'internal: an error unless this part of the link to the hub belongs to a superuser';

CREATE OR REPLACE FUNCTION segid.ask_hub(action text, details jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- What a member of this version understands. A request of 0.1.0 names none, and counts as 1.
    protocol   constant int := 2;
    unanswered constant jsonb := '"unanswered"';
    link       record;
    answer     jsonb;
BEGIN
    SELECT relowner, srvowner, srvname INTO link
    FROM pg_class c JOIN pg_foreign_table ON ftrelid = c.oid
    JOIN pg_foreign_server s ON s.oid = ftserver
    WHERE c.oid = to_regclass('segid.hub');
    IF NOT FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the foreign table segid.hub, which links this member to its hub, is missing',
            HINT = 'Call segid.join_hub again to make it. A dump of some schemas leaves it out.';
    END IF;
    PERFORM segid.require_superuser_owns(format('SERVER %I', link.srvname), link.srvowner),
            segid.require_superuser_owns('FOREIGN TABLE segid.hub', link.relowner);

    SELECT segid.send_request(link.relowner, (details || jsonb_build_object(
               'protocol', protocol, 'action', action, 'node', node, 'token', token))::text,
           unanswered::text)
    INTO STRICT answer FROM segid.membership;
    IF answer = unanswered AND action = 'leave' THEN
        -- A hub of 0.1.0 frees the node without a reply.
        RAISE WARNING USING
            MESSAGE = 'the hub did not confirm that the node is free',
            HINT = 'If segid.members on the hub still has a token for it, call segid.release_node.';
    ELSIF answer = unanswered THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the trigger that answers members did not fire on the hub',
            HINT = 'On the hub, run ALTER ROLE ... SET session_replication_role = origin for the '
                   'mapped role.';
    END IF;
    RETURN answer;
END $$;
COMMENT ON FUNCTION segid.ask_hub IS 'internal: one request to the hub, and its reply';

CREATE FUNCTION segid.link_to_hub(server name) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- If the server names several hosts, a silent one must not use up a request's whole deadline.
    IF NOT EXISTS (SELECT FROM pg_foreign_server, pg_options_to_table(srvoptions)
                   WHERE srvname = server AND option_name = 'connect_timeout') THEN
        EXECUTE format($alter$ ALTER SERVER %I OPTIONS (connect_timeout '5') $alter$, server);
    END IF;
    -- A schema-only copy of a member has the foreign table, but not the membership.
    IF to_regclass('segid.hub') IS NOT NULL THEN
        DROP FOREIGN TABLE segid.hub;
    END IF;
    EXECUTE format(
        $create$ CREATE FOREIGN TABLE segid.hub (request jsonb, reply jsonb) SERVER %I
                 OPTIONS (schema_name 'segid', table_name 'hub_requests') $create$, server);
    PERFORM segid.revoke_grants('TABLE segid.hub', relacl, relowner)
    FROM pg_class WHERE oid = to_regclass('segid.hub');
    RETURN true;
END $$;
COMMENT ON FUNCTION segid.link_to_hub IS 'internal: creates the foreign table segid.hub';

CREATE OR REPLACE FUNCTION segid.join_hub(server name) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    incidental constant text[] := '{nonce, origin, created_at, former_formats, scramble_key}';
    hand_over  constant text :=
        'Advance the hub''s generator past them or, if it cycles, wait until the clocks of the hub '
        'and its members have passed the time in the last ID drawn here. Then drop the local one '
        'with segid.drop_generator.';
    joined     name;
    culprit    text;
    reply      jsonb;
BEGIN
    PERFORM segid.require_superuser('join_hub');
    IF NOT EXISTS (SELECT FROM pg_foreign_server s JOIN pg_foreign_data_wrapper w ON w.oid = srvfdw
                   WHERE srvname = server AND fdwname = 'postgres_fdw') THEN
        RAISE undefined_object USING
            MESSAGE = format('there is no postgres_fdw server %L', server),
            HINT = 'Name the hub with CREATE SERVER ... FOREIGN DATA WRAPPER postgres_fdw.';
    END IF;
    PERFORM segid.require_superuser_owns(format('SERVER %I', srvname), srvowner)
    FROM pg_foreign_server WHERE srvname = server;
    -- An older snapshot could hide a local counter.
    IF current_setting('transaction_isolation') NOT LIKE 'read %' THEN
        RAISE invalid_transaction_state USING
            MESSAGE = 'cannot join a hub at ' || current_setting('transaction_isolation'),
            HINT = 'Call segid.join_hub in a READ COMMITTED transaction.';
    END IF;
    LOCK segid.generators, segid.segments, segid.members, segid.membership IN EXCLUSIVE MODE;

    IF EXISTS (SELECT FROM segid.membership) THEN
        SELECT srvname INTO joined
        FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver
        WHERE ftrelid = to_regclass('segid.hub');
        IF joined = server THEN
            RETURN false;
        ELSIF joined IS NULL THEN
            -- The membership was restored without the foreign table. Any request will do to have
            -- the hub check the claim.
            PERFORM segid.link_to_hub(server);
            PERFORM segid.ask_hub('define', '{"name": "", "may_create": false}');
            RETURN true;
        END IF;
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this database is already a member of another hub',
            HINT = 'Call segid.leave_hub() first.';
    END IF;
    IF EXISTS (SELECT FROM segid.members WHERE token IS NOT NULL) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'this database is a hub with members of its own',
            HINT = 'Have them leave first.';
    END IF;
    SELECT min(name) INTO culprit FROM segid.segments;
    IF culprit IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('generator "%s" has local counters', culprit),
            DETAIL = 'The hub could grant values that were already issued here.',
            HINT = hand_over;
    END IF;

    PERFORM segid.link_to_hub(server);
    INSERT INTO segid.membership (node, token) VALUES (segid.own_node(), gen_random_uuid());
    reply := segid.ask_hub('join', '{}');

    SELECT min(name) INTO culprit FROM segid.generators g
    WHERE origin = 'local' AND NOT EXISTS (
        SELECT FROM jsonb_array_elements(reply->'generators') h
        WHERE jsonb_strip_nulls(h) - incidental = jsonb_strip_nulls(to_jsonb(g)) - incidental
          AND (h->>'scramble_key' IS NULL) = (g.scramble_key IS NULL));
    IF culprit IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('generator "%s" is not defined alike on the hub', culprit),
            HINT = 'Create it on the hub, or drop the local one with segid.drop_generator.';
    END IF;
    SELECT min(name) INTO culprit
    FROM segid.generators g, jsonb_array_elements(reply->'generators') h
    WHERE origin <> 'local' AND h->>'name' = name AND (h->>'nonce')::bigint <> nonce;
    IF culprit IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('generator "%s" is not the one that this database drew from', culprit),
            DETAIL = 'The hub could grant values that were already issued here.',
            HINT = hand_over;
    END IF;
    DELETE FROM segid.generators;
    PERFORM segid.keep_definition(h->>'name', h) FROM jsonb_array_elements(reply->'generators') h;
    PERFORM segid.raise_horizons((reply->>'horizon')::bigint);
    RETURN true;
END $$;
COMMENT ON FUNCTION segid.join_hub IS
    'takes definitions and segments from the database behind a postgres_fdw server (superuser only)';

CREATE OR REPLACE FUNCTION segid.follow_counter() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segid.skip_values(NEW.name, NEW.scope, NEW.period, NEW.max_id);
    -- A gapless counter gives back a number that its transaction turned out not to use.
    IF NEW.step >= 0 OR OLD.max_id <> NEW.max_id - NEW.step THEN
        NEW.max_id := greatest(NEW.max_id, OLD.max_id);
    END IF;
    RETURN NEW;
END $$;

CREATE FUNCTION segid.status_names() RETURNS TABLE (name text) LANGUAGE c
AS 'MODULE_PATHNAME', 'status_names_wrapper';
COMMENT ON FUNCTION segid.status_names IS 'internal: the generators that segid.status lists';

CREATE FUNCTION segid.read_status(only_name text = NULL)
RETURNS TABLE (name text, scope text, period date, next_value bigint, reserved_through bigint,
               pct_used double precision, refills bigint, waits bigint, drift interval) LANGUAGE c
AS 'MODULE_PATHNAME', 'read_status_wrapper';
COMMENT ON FUNCTION segid.read_status(text) IS 'internal: the rows of segid.status';

CREATE OR REPLACE VIEW segid.status AS
SELECT n.name, scope, period, next_value, reserved_through, pct_used, refills, waits, drift
FROM segid.status_names() n, segid.read_status(n.name) s;
DROP FUNCTION segid.read_status();

-- Numbered columns, and the journal that answers for their numbers.

CREATE FUNCTION segid.attach(
    name text, tbl regclass, col name, scope_cols name[] = NULL, date_col name = NULL,
    when_col name = NULL, when_values text[] = NULL, at_commit boolean = false,
    supplied text = 'follow', on_delete text = 'record', OUT adopted bigint, OUT skipped bigint)
LANGUAGE c AS 'MODULE_PATHNAME', 'attach_wrapper';
COMMENT ON FUNCTION segid.attach IS 'has a generator number a column, and adopts the IDs in it';

CREATE FUNCTION segid.detach(tbl regclass, col name) RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'detach_wrapper';
COMMENT ON FUNCTION segid.detach IS 'stops numbering a column that was attached';

-- Users' triggers and dumps name the next two functions, so they keep their signatures.
CREATE FUNCTION segid.attached() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'attached_wrapper';
COMMENT ON FUNCTION segid.attached IS 'internal: the triggers that segid.attach makes';

CREATE FUNCTION segid.still_needs_number(VARIADIC fields "any") RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'still_needs_number_wrapper';
COMMENT ON FUNCTION segid.still_needs_number IS
    'internal: the condition of a trigger, which learns that a row of an attached table is stored';

CREATE FUNCTION segid.read_columns() RETURNS TABLE (name text, tbl regclass, col name, kind text)
LANGUAGE c AS 'MODULE_PATHNAME', 'read_columns_wrapper';
COMMENT ON FUNCTION segid.read_columns IS 'internal: the rows of segid.columns';

CREATE VIEW segid.columns AS SELECT * FROM segid.read_columns();
COMMENT ON VIEW segid.columns IS 'a row for each column that a generator numbers';

CREATE FUNCTION segid.audit(name text)
RETURNS TABLE (scope text, period date, first bigint, last bigint, finding text, note text)
LANGUAGE c AS 'MODULE_PATHNAME', 'audit_wrapper';
COMMENT ON FUNCTION segid.audit IS 'all that is amiss in the columns of a generator, and why';

CREATE FUNCTION segid.void(name text, id text, reason text, scope text = NULL) RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'void_wrapper';
COMMENT ON FUNCTION segid.void(text, text, text, text) IS 'records why no row has a number';

CREATE FUNCTION segid.void(name text, id text, reason text, scope bigint) RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'void_wrapper';
COMMENT ON FUNCTION segid.void(text, text, text, bigint) IS
    'records why no row has a number, for a bigint scope';

CREATE FUNCTION segid.void(name text, id text, reason text, scope uuid) RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'void_wrapper';
COMMENT ON FUNCTION segid.void(text, text, text, uuid) IS
    'records why no row has a number, for a uuid scope';

-- The key is random, so that restored entries never collide with those that a migration made.
CREATE TABLE segid.journal_entries (
    id     uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    at     timestamptz NOT NULL DEFAULT clock_timestamp(),
    role   text NOT NULL,
    action text NOT NULL,
    name   text COLLATE "C" NOT NULL,
    -- Tells the generator from an earlier or later one of the same name.
    nonce  bigint NOT NULL,
    scope  text COLLATE "C" NOT NULL DEFAULT '',
    period date NOT NULL DEFAULT '-infinity',
    -- The ranges of numbers that it explains. One adoption can pass over millions.
    firsts bigint[] NOT NULL DEFAULT '{}',
    lasts  bigint[] NOT NULL DEFAULT '{}',
    note   text NOT NULL
) USING heap;
CREATE INDEX journal_entries_by_number
ON segid.journal_entries (name, action, scope, period, (firsts[1]));
COMMENT ON TABLE segid.journal_entries IS 'the rows of segid.journal';
SELECT pg_extension_config_dump('segid.journal_entries', '');

CREATE FUNCTION segid.require_journal_reader() RETURNS boolean
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'require_journal_reader_wrapper';
COMMENT ON FUNCTION segid.require_journal_reader IS
    'internal: an error unless the caller may read segid.journal';

CREATE VIEW segid.journal WITH (security_barrier) AS
SELECT at, role, action, name, nullif(scope, '') AS scope, nullif(period, '-infinity') AS period,
       first, last, note
FROM segid.journal_entries LEFT JOIN unnest(firsts, lasts) AS numbers (first, last) ON true
WHERE segid.require_journal_reader();
COMMENT ON VIEW segid.journal IS 'who changed a generator or passed over a number, when and why';

-- New options.

ALTER TABLE segid.generators
    ADD max_value bigint, ADD day_starts time, ADD fiscal_start_day bigint, ADD allow_repeats boolean,
    ADD manage_role text, ADD history text[];
ALTER TABLE segid.segments ADD began_after bigint;

-- These two are dropped at the end, once their successors have their grants.
ALTER FUNCTION segid.create_generator RENAME TO former_create_generator;
ALTER FUNCTION segid.alter_generator RENAME TO former_alter_generator;

CREATE FUNCTION segid.create_generator(
    name text, format text = NULL, reset text = NULL, time_zone text = NULL, start bigint = NULL,
    overflow text = NULL, max_length bigint = NULL, step bigint = NULL, cache bigint = NULL,
    scoped boolean = NULL, gapless boolean = NULL, scramble boolean = NULL, usage_role text = NULL,
    fiscal_start_month bigint = NULL, if_not_exists boolean = false, max_value bigint = NULL,
    day_starts time = NULL, fiscal_start_day bigint = NULL, allow_repeats boolean = NULL,
    manage_role text = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'create_generator_wrapper';
COMMENT ON FUNCTION segid.create_generator IS 'defines a generator and returns a sample ID';

CREATE FUNCTION segid.alter_generator(
    name text, format text = NULL, reset text = NULL, time_zone text = NULL, start bigint = NULL,
    overflow text = NULL, max_length bigint = NULL, step bigint = NULL, cache bigint = NULL,
    scoped boolean = NULL, gapless boolean = NULL, scramble boolean = NULL, usage_role text = NULL,
    fiscal_start_month bigint = NULL, max_value bigint = NULL, day_starts time = NULL,
    fiscal_start_day bigint = NULL, allow_repeats boolean = NULL, manage_role text = NULL,
    restart boolean = false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'alter_generator_wrapper';
COMMENT ON FUNCTION segid.alter_generator IS
    'changes a generator, unless that could repeat an ID, and returns a sample ID';

-- ULIDs and TypeIDs.

CREATE FUNCTION segid.uuid_time(id uuid)
RETURNS timestamptz LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'uuid_time_wrapper';
COMMENT ON FUNCTION segid.uuid_time(uuid) IS
    'the instant that a version 7 UUID shows; NULL for any other UUID';

CREATE FUNCTION segid.ulid()
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'ulid_wrapper';
COMMENT ON FUNCTION segid.ulid() IS 'draws a version 7 UUID, spelled as a ULID';

CREATE FUNCTION segid.typeid(prefix text)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'typeid_wrapper';
COMMENT ON FUNCTION segid.typeid(text) IS 'draws a version 7 UUID, spelled as a TypeID';

CREATE FUNCTION segid.to_ulid(id uuid)
RETURNS text LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'to_ulid_wrapper';
COMMENT ON FUNCTION segid.to_ulid(uuid) IS 'a UUID, spelled as a ULID';

CREATE FUNCTION segid.to_typeid(prefix text, id uuid)
RETURNS text LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'to_typeid_wrapper';
COMMENT ON FUNCTION segid.to_typeid(text, uuid) IS 'a UUID, spelled as a TypeID';

CREATE FUNCTION segid.to_uuid(id text)
RETURNS uuid LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'to_uuid_wrapper';
COMMENT ON FUNCTION segid.to_uuid(text) IS 'the UUID that a ULID or a TypeID spells';

-- Scopes with settings of their own.

CREATE TABLE segid.scopes (
    name               text COLLATE "C",
    scope              text COLLATE "C",
    nonce              bigint,
    format             text,
    reset              text,
    time_zone          text,
    start              bigint,
    max_value          bigint,
    fiscal_start_month bigint,
    former_formats     text[],
    history            text[],
    created_at         timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name, scope)
) USING heap;
COMMENT ON TABLE segid.scopes IS 'the settings in which a scope differs from its generator';
SELECT pg_extension_config_dump('segid.scopes', '');

CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON segid.scopes
FOR EACH ROW EXECUTE FUNCTION segid.invalidate();
CREATE TRIGGER emptied AFTER TRUNCATE ON segid.scopes EXECUTE FUNCTION segid.invalidate();
CREATE TRIGGER incoming BEFORE INSERT ON segid.scopes
FOR EACH ROW WHEN (NEW.created_at <> now()) EXECUTE FUNCTION segid.merge_incoming();
ALTER TABLE segid.scopes
ENABLE ALWAYS TRIGGER changed, ENABLE ALWAYS TRIGGER emptied, ENABLE ALWAYS TRIGGER incoming;

CREATE FUNCTION segid.alter_scope(
    name text, scope text, format text = NULL, reset text = NULL, time_zone text = NULL,
    start bigint = NULL, max_value bigint = NULL, fiscal_start_month bigint = NULL,
    restart boolean = false, inherit text[] = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'alter_scope_wrapper';
COMMENT ON FUNCTION segid.alter_scope(
    text, text, text, text, text, bigint, bigint, bigint, boolean, text[]) IS
    'changes the settings of one scope and returns a sample ID';

CREATE FUNCTION segid.alter_scope(
    name text, scope bigint, format text = NULL, reset text = NULL, time_zone text = NULL,
    start bigint = NULL, max_value bigint = NULL, fiscal_start_month bigint = NULL,
    restart boolean = false, inherit text[] = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'alter_scope_wrapper';
COMMENT ON FUNCTION segid.alter_scope(
    text, bigint, text, text, text, bigint, bigint, bigint, boolean, text[]) IS
    'changes the settings of one scope and returns a sample ID, for a bigint scope';

CREATE FUNCTION segid.alter_scope(
    name text, scope uuid, format text = NULL, reset text = NULL, time_zone text = NULL,
    start bigint = NULL, max_value bigint = NULL, fiscal_start_month bigint = NULL,
    restart boolean = false, inherit text[] = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'alter_scope_wrapper';
COMMENT ON FUNCTION segid.alter_scope(
    text, uuid, text, text, text, bigint, bigint, bigint, boolean, text[]) IS
    'changes the settings of one scope and returns a sample ID, for a uuid scope';

CREATE FUNCTION segid.drop_scope(name text, scope text)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'drop_scope_wrapper';
COMMENT ON FUNCTION segid.drop_scope(text, text) IS
    'removes the settings and the counters of one scope';

CREATE FUNCTION segid.drop_scope(name text, scope bigint)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'drop_scope_wrapper';
COMMENT ON FUNCTION segid.drop_scope(text, bigint) IS
    'removes the settings and the counters of one scope, for a bigint scope';

CREATE FUNCTION segid.drop_scope(name text, scope uuid)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'drop_scope_wrapper';
COMMENT ON FUNCTION segid.drop_scope(text, uuid) IS
    'removes the settings and the counters of one scope, for a uuid scope';

CREATE FUNCTION segid.dump_generators()
RETURNS TABLE (statement text) LANGUAGE c AS 'MODULE_PATHNAME', 'dump_generators_wrapper';
COMMENT ON FUNCTION segid.dump_generators IS
    'the statements that recreate all generators and the settings of their scopes';

CREATE FUNCTION segid.restore_definition(name text, scope text, definition text)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'restore_definition_wrapper';
COMMENT ON FUNCTION segid.restore_definition IS
    'recreates a generator, or the settings of a scope, as segid.dump_generators wrote it';

CREATE FUNCTION segid.keep_settings(generator text, wanted text, settings jsonb) RETURNS boolean
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    DELETE FROM segid.scopes WHERE name = generator AND scope = wanted;
    INSERT INTO segid.scopes
    SELECT * FROM jsonb_populate_record(
        NULL::segid.scopes,
        settings || jsonb_build_object('name', generator, 'scope', wanted, 'created_at', now()))
    WHERE settings IS NOT NULL;
    SELECT true;
$$;
COMMENT ON FUNCTION segid.keep_settings IS 'internal: replaces the settings of a scope by a copy';

CREATE FUNCTION segid.peek(name text, scope text = NULL, on_date date = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'peek_wrapper';
COMMENT ON FUNCTION segid.peek(text, text, date) IS
    'the ID that a draw would give now';

CREATE FUNCTION segid.peek(name text, scope bigint, on_date date = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'peek_wrapper';
COMMENT ON FUNCTION segid.peek(text, bigint, date) IS
    'the ID that a draw would give now, for a bigint scope';

CREATE FUNCTION segid.peek(name text, scope uuid, on_date date = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'peek_wrapper';
COMMENT ON FUNCTION segid.peek(text, uuid, date) IS
    'the ID that a draw would give now, for a uuid scope';

CREATE FUNCTION segid.parse(
    name text, id text, scope text, OUT scope text, OUT issued_at timestamptz, OUT node bigint,
    OUT counter bigint)
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'parse_wrapper';
COMMENT ON FUNCTION segid.parse(text, text, text) IS
    'takes an ID of one scope apart';

CREATE FUNCTION segid.parse(
    name text, id text, scope bigint, OUT scope text, OUT issued_at timestamptz, OUT node bigint,
    OUT counter bigint)
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'parse_wrapper';
COMMENT ON FUNCTION segid.parse(text, text, bigint) IS
    'takes an ID of one scope apart, for a bigint scope';

CREATE FUNCTION segid.parse(
    name text, id text, scope uuid, OUT scope text, OUT issued_at timestamptz, OUT node bigint,
    OUT counter bigint)
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'parse_wrapper';
COMMENT ON FUNCTION segid.parse(text, text, uuid) IS
    'takes an ID of one scope apart, for a uuid scope';

CREATE FUNCTION segid.is_valid(name text, id text, scope text)
RETURNS boolean LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'is_valid_wrapper';
COMMENT ON FUNCTION segid.is_valid(text, text, text) IS
    'whether an ID fits the format of one scope';

CREATE FUNCTION segid.is_valid(name text, id text, scope bigint)
RETURNS boolean LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'is_valid_wrapper';
COMMENT ON FUNCTION segid.is_valid(text, text, bigint) IS
    'whether an ID fits the format of one scope, for a bigint scope';

CREATE FUNCTION segid.is_valid(name text, id text, scope uuid)
RETURNS boolean LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'is_valid_wrapper';
COMMENT ON FUNCTION segid.is_valid(text, text, uuid) IS
    'whether an ID fits the format of one scope, for a uuid scope';

CREATE OR REPLACE FUNCTION segid.merge_incoming() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    reserved bigint;
BEGIN
    IF TG_TABLE_NAME = 'generators' THEN
        DELETE FROM segid.generators WHERE name = NEW.name;
        IF FOUND THEN
            PERFORM segid.discard_buffers(NEW.name);
        END IF;
    ELSIF TG_TABLE_NAME = 'scopes' THEN
        DELETE FROM segid.scopes WHERE (name, scope) = (NEW.name, NEW.scope);
    ELSE
        DELETE FROM segid.segments WHERE (name, scope, period) = (NEW.name, NEW.scope, NEW.period)
        RETURNING max_id INTO reserved;
        NEW.max_id := greatest(NEW.max_id, reserved);
        PERFORM segid.skip_values(NEW.name, NEW.scope, NEW.period, NEW.max_id);
    END IF;
    RETURN NEW;
END $$;

CREATE OR REPLACE FUNCTION segid.keep_definition(wanted text, definition jsonb) RETURNS boolean
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH outdated AS (
        DELETE FROM segid.scopes WHERE name = wanted AND NOT EXISTS (
            SELECT FROM segid.generators g WHERE name = wanted
            AND jsonb_strip_nulls(to_jsonb(g) - '{origin,created_at}'::text[])
                = jsonb_strip_nulls(definition - '{origin,created_at,is_new,settings}'::text[]))
        RETURNING 1)
    SELECT segid.discard_buffers(wanted) FROM outdated LIMIT 1;
    DELETE FROM segid.generators WHERE name = wanted;
    INSERT INTO segid.generators
    SELECT * FROM jsonb_populate_record(
        NULL::segid.generators,
        definition || jsonb_build_object('origin', 'hub', 'created_at', now()))
    WHERE definition IS NOT NULL;
    SELECT coalesce((definition->>'is_new')::boolean, false);
$$;

-- Grants. Default privileges reach the new objects, so first take back every grant on them.

SELECT segid.revoke_grants('FUNCTION ' || oid::regprocedure, proacl, proowner)
FROM pg_proc WHERE pronamespace = 'segid'::regnamespace AND proname IN (
    'share_definition', 'share_segment', 'confirm_commit', 'dismiss_member', 'send_request',
    'require_superuser_owns', 'link_to_hub', 'answer_bump', 'keep_settings');

SELECT segid.revoke_grants('TABLE ' || oid::regclass, relacl, relowner)
FROM pg_class
WHERE relnamespace = 'segid'::regnamespace AND relname IN ('columns', 'journal', 'journal_entries', 'scopes');
GRANT SELECT ON segid.columns, segid.journal TO PUBLIC;
GRANT SELECT, INSERT ON segid.journal_entries, segid.scopes TO pg_database_owner;

-- These check for themselves what a caller may do.
DO $$
DECLARE
    f record;
BEGIN
    FOR f IN SELECT oid::regprocedure AS name, proacl, proowner FROM pg_proc
             WHERE pronamespace = 'segid'::regnamespace AND proname IN (
                 'attach', 'detach', 'attached', 'still_needs_number',
                 'read_columns', 'audit', 'void', 'require_journal_reader',
                 'status_names', 'read_status',
                 'create_generator', 'alter_generator', 'alter_scope', 'drop_scope', 'peek',
                 'dump_generators', 'restore_definition',
                 'uuid_time', 'ulid', 'typeid', 'to_ulid', 'to_typeid', 'to_uuid')
             OR pronamespace = 'segid'::regnamespace AND proname IN ('parse', 'is_valid') AND pronargs = 3
    LOOP
        PERFORM segid.revoke_grants('FUNCTION ' || f.name, f.proacl, f.proowner);
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', f.name);
    END LOOP;
END $$;

GRANT SELECT ON SEQUENCE segid.snowflake_horizon, segid.stamp_horizon TO PUBLIC;

-- That grant records all privileges of the sequences as the extension's own, and pg_dump leaves
-- those out. Record only what a fresh installation has, so that users' grants are still dumped.
UPDATE pg_init_privs
SET initprivs = acldefault('s', relowner) || makeaclitem(0, relowner, 'SELECT', false)
    || ARRAY[format('pg_database_owner=rw/%s', relowner::regrole)::aclitem]
FROM pg_class c
WHERE (classoid, objoid, objsubid) = (c.tableoid, c.oid, 0)
  AND c.oid IN ('segid.snowflake_horizon'::regclass, 'segid.stamp_horizon'::regclass);

-- What users granted or revoked on the two replaced functions holds for their successors. As above,
-- only the privileges of a fresh installation are recorded as the extension's own.
DO $$
DECLARE
    f record;
    one record;
BEGIN
    FOR f IN SELECT successor.oid, successor.proacl AS fresh, former.proacl AS wanted
             FROM pg_proc successor JOIN pg_proc former USING (pronamespace)
             WHERE pronamespace = 'segid'::regnamespace
               AND former.proname = 'former_' || successor.proname
    LOOP
        EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', f.oid::regprocedure);
        FOR one IN SELECT * FROM aclexplode(f.wanted) LOOP
            EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s %s', f.oid::regprocedure,
                           CASE one.grantee WHEN 0 THEN 'PUBLIC' ELSE one.grantee::regrole::text END,
                           CASE WHEN one.is_grantable THEN 'WITH GRANT OPTION' END);
        END LOOP;
        UPDATE pg_init_privs SET initprivs = f.fresh
        WHERE (classoid, objoid) = ('pg_proc'::regclass, f.oid);
    END LOOP;
END $$;

DROP FUNCTION segid.former_create_generator, segid.former_alter_generator;
