\echo Use "ALTER EXTENSION segid UPDATE" to load this file. \quit

-- An ordinary role may run this script with a superuser's rights. So it resolves no name through
-- that role's schemas, and never takes over an object that is not the extension's own.
SET LOCAL search_path = pg_catalog, pg_temp;

-- The install script explains each object.

-- The library's symbols have new names. Replacing a function keeps its OID, and so its grants and
-- whatever depends on it.

DO $$
DECLARE
    definition text;
BEGIN
    FOR definition IN
        SELECT pg_get_functiondef(p.oid)
        FROM pg_proc p JOIN pg_depend ON classid = p.tableoid AND objid = p.oid AND deptype = 'e'
        JOIN pg_extension e ON refclassid = e.tableoid AND refobjid = e.oid
        WHERE extname = 'segid' AND probin IS NOT NULL AND prosrc LIKE 'segid\_%'
    LOOP
        EXECUTE regexp_replace(definition, '\$segid_(\w+)\$', '$\1_wrapper$');
    END LOOP;
END $$;

-- Hubs and members.

DROP FUNCTION segid.share_definition, segid.share_segment, segid.answer_bump;

CREATE FUNCTION segid.protocol() RETURNS bigint
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT parts[1] * 10000 + parts[2] * 100 + parts[3]
    FROM pg_extension, CAST(string_to_array(extversion, '.') AS bigint[]) parts
    WHERE extname = 'segid';
$$;
COMMENT ON FUNCTION segid.protocol IS 'internal: the version of the extension, as a number';

CREATE FUNCTION segid.require_protocol(of_member bigint, of_hub bigint) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF of_member = of_hub THEN
        RETURN true;
    END IF;
    RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('the %s has an older version of segid than its %s', VARIADIC
            CASE WHEN of_hub IS NULL OR of_hub < of_member THEN '{hub,member}'::text[]
                 ELSE '{member,hub}' END),
        HINT = 'Install the same version on both, and run ALTER EXTENSION segid UPDATE.';
END $$;
COMMENT ON FUNCTION segid.require_protocol IS
    'internal: an error unless a member and its hub have the same version';

CREATE FUNCTION segid.share_definition(name text, may_create boolean) RETURNS text
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'share_definition_wrapper';
COMMENT ON FUNCTION segid.share_definition IS 'internal: the latest row of a generator, as JSON';

CREATE FUNCTION segid.share_segment(
    name text, scope text, period date, definition_hash bigint, floor bigint, count bigint,
    latest_start bigint, OUT is_stale boolean, OUT first bigint, OUT last bigint)
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'share_segment_wrapper';
COMMENT ON FUNCTION segid.share_segment IS 'internal: wins a segment for a member';

CREATE FUNCTION segid.answer_bump(asked jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    hint text;
BEGIN
    RETURN to_jsonb(segid.share_segment(
        asked->>'name', asked->>'scope', (asked->>'period')::date,
        (asked->>'definition_hash')::bigint, (asked->>'floor')::bigint, (asked->>'count')::bigint,
        (asked->>'latest_start')::bigint));
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN jsonb_build_object('code', SQLSTATE, 'message', SQLERRM, 'hint', hint);
END $$;
COMMENT ON FUNCTION segid.answer_bump IS 'internal: the reply to one bump of a request';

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
    RETURN jsonb_build_object('horizon', reached, 'generators', (
        SELECT coalesce(jsonb_agg(to_jsonb(g)), '[]') FROM segid.generators g));
END $$;
COMMENT ON FUNCTION segid.admit_member IS 'internal: claims a node for a joining server';

CREATE OR REPLACE FUNCTION segid.answer_member() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    asked    jsonb := NEW.request;
    action   text := asked->>'action';
    claimed  bigint := asked->>'node';
    proof    uuid := asked->>'token';
BEGIN
    PERFORM segid.require_protocol((asked->>'protocol')::bigint, segid.protocol());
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
    ELSIF action = 'leave' THEN
        NEW.reply := segid.dismiss_member(claimed, proof, (asked->>'horizon')::bigint);
    ELSIF NOT EXISTS (SELECT FROM segid.members WHERE node = claimed AND token = proof) THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('the hub holds no claim of this server to node %s', claimed),
            HINT = 'Call segid.leave_hub() on the member, then join again.';
    ELSIF action = 'define' THEN
        NEW.reply := segid.share_definition(asked->>'name', (asked->>'may_create')::boolean);
        NEW.reply := NEW.reply || jsonb_build_object(
            'is_new', (NEW.reply->>'created_at')::timestamptz >= now());
        IF asked ? 'scope' THEN
            NEW.reply := NEW.reply || jsonb_build_object('settings', (
                SELECT to_jsonb(s) FROM segid.scopes s
                WHERE name = asked->>'name' AND scope = asked->>'scope'));
        END IF;
    ELSIF action = 'bump' THEN
        NEW.reply := jsonb_build_object('bumps', ARRAY(
            SELECT segid.answer_bump(bump) FROM jsonb_array_elements(asked->'bumps') bump));
    ELSE
        RAISE invalid_parameter_value USING
            MESSAGE = format('unknown request "%s"', action),
            HINT = 'Leave segid.hub_requests to the members of this hub.';
    END IF;
    NEW.reply := jsonb_build_object('protocol', segid.protocol(), 'answer', NEW.reply);
    RETURN NEW;
END $$;
COMMENT ON FUNCTION segid.answer_member IS 'internal: answers a row inserted into hub_requests';

CREATE OR REPLACE FUNCTION segid.ask_hub(action text, details jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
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
               'protocol', segid.protocol(), 'action', action, 'node', node, 'token', token))::text,
           unanswered::text)
    INTO STRICT answer FROM segid.membership;
    IF answer = unanswered THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the trigger that answers members did not fire on the hub',
            HINT = 'On the hub, run ALTER ROLE ... SET session_replication_role = origin for the '
                   'mapped role. If it has an older version of segid, upgrade it.';
    END IF;
    PERFORM segid.require_protocol(segid.protocol(), (answer->>'protocol')::bigint);
    RETURN nullif(answer->'answer', 'null');
END $$;
COMMENT ON FUNCTION segid.ask_hub IS 'internal: one request to the hub, and its reply';

-- Values that transactions which were rolled back have used.

CREATE TABLE segid.reservations (
    name             text COLLATE "C",
    scope            text COLLATE "C",
    period           date,
    id               bigint,
    max_id           bigint NOT NULL,
    first_day        date NOT NULL,
    last_day         date NOT NULL,
    format           text NOT NULL,
    fiscal_start     bigint NOT NULL,
    scramble_key     bigint,
    scramble_options bigint,
    is_merged        boolean NOT NULL,
    created_at       timestamptz NOT NULL,
    PRIMARY KEY (name, scope, period, id)
) USING heap;
COMMENT ON TABLE segid.reservations IS 'how far counters got in transactions that were rolled back';
SELECT pg_extension_config_dump('segid.reservations', '');

CREATE TRIGGER incoming BEFORE INSERT ON segid.reservations
FOR EACH ROW WHEN (NEW.created_at <> now()) EXECUTE FUNCTION segid.merge_incoming();
ALTER TABLE segid.reservations ENABLE ALWAYS TRIGGER incoming;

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
    ELSIF TG_TABLE_NAME = 'reservations' THEN
        DELETE FROM segid.reservations
        WHERE (name, scope, period, id) = (NEW.name, NEW.scope, NEW.period, NEW.id);
        PERFORM segid.skip_values(NEW.name, NEW.scope, NEW.period, NEW.max_id);
    ELSE
        DELETE FROM segid.segments WHERE (name, scope, period) = (NEW.name, NEW.scope, NEW.period)
        RETURNING max_id INTO reserved;
        NEW.max_id := greatest(NEW.max_id, reserved);
        PERFORM segid.skip_values(NEW.name, NEW.scope, NEW.period, NEW.max_id);
    END IF;
    RETURN NEW;
END $$;
COMMENT ON FUNCTION segid.merge_incoming IS
    'internal: lets a restored or replicated row replace the local one, never lowering a counter';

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
    SELECT min(name) INTO culprit
    FROM (SELECT name FROM segid.segments UNION ALL SELECT name FROM segid.reservations) counters;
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

CREATE FUNCTION segid.forget_rolled_back(name text)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'forget_rolled_back_wrapper';
COMMENT ON FUNCTION segid.forget_rolled_back IS
    'lets a generator issue again the IDs that transactions which were rolled back have drawn';

-- The audit of one scope and of ended series, and rewinding.

ALTER TABLE segid.journal_entries ADD series bigint, ADD stood bigint, ADD reached bigint;

CREATE FUNCTION segid.audit(name text, scope text)
RETURNS TABLE (scope text, period date, first bigint, last bigint, finding text, note text)
LANGUAGE c AS 'MODULE_PATHNAME', 'audit_scope_wrapper';
COMMENT ON FUNCTION segid.audit(text, text) IS 'all that is amiss in one scope';

CREATE FUNCTION segid.audit(name text, scope bigint)
RETURNS TABLE (scope text, period date, first bigint, last bigint, finding text, note text)
LANGUAGE c AS 'MODULE_PATHNAME', 'audit_scope_wrapper';
COMMENT ON FUNCTION segid.audit(text, bigint) IS 'all that is amiss in one scope, for a bigint scope';

CREATE FUNCTION segid.audit(name text, scope uuid)
RETURNS TABLE (scope text, period date, first bigint, last bigint, finding text, note text)
LANGUAGE c AS 'MODULE_PATHNAME', 'audit_scope_wrapper';
COMMENT ON FUNCTION segid.audit(text, uuid) IS 'all that is amiss in one scope, for a uuid scope';

CREATE FUNCTION segid.rewind(name text, scope text = NULL, on_date date = NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'rewind_wrapper';
COMMENT ON FUNCTION segid.rewind(text, text, date) IS
    'undoes the latest jump of a gapless counter';

CREATE FUNCTION segid.rewind(name text, scope bigint, on_date date = NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'rewind_wrapper';
COMMENT ON FUNCTION segid.rewind(text, bigint, date) IS
    'undoes the latest jump of a gapless counter, for a bigint scope';

CREATE FUNCTION segid.rewind(name text, scope uuid, on_date date = NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'rewind_wrapper';
COMMENT ON FUNCTION segid.rewind(text, uuid, date) IS
    'undoes the latest jump of a gapless counter, for a uuid scope';

SELECT segid.revoke_grants('FUNCTION ' || oid::regprocedure, proacl, proowner)
FROM pg_proc WHERE pronamespace = 'segid'::regnamespace
    AND (proname = 'rewind' OR (proname, pronargs) = ('audit', 2));
GRANT EXECUTE ON FUNCTION
    segid.audit(text, text), segid.audit(text, bigint), segid.audit(text, uuid),
    segid.rewind(text, text, date), segid.rewind(text, bigint, date), segid.rewind(text, uuid, date)
TO PUBLIC;

-- Default privileges reach the new objects too.

SELECT segid.revoke_grants('FUNCTION ' || oid::regprocedure, proacl, proowner)
FROM pg_proc WHERE pronamespace = 'segid'::regnamespace
    AND proname IN ('protocol', 'require_protocol', 'share_definition', 'share_segment', 'answer_bump',
                    'forget_rolled_back');
GRANT EXECUTE ON FUNCTION segid.forget_rolled_back TO PUBLIC;

SELECT segid.revoke_grants('TABLE ' || oid::regclass, relacl, relowner)
FROM pg_class WHERE oid = 'segid.reservations'::regclass;
GRANT SELECT, INSERT ON segid.reservations TO pg_database_owner;
