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
    local    record;
BEGIN
    IF TG_TABLE_NAME = 'generators' THEN
        SELECT * INTO local FROM segid.generators WHERE name = NEW.name;
        -- A prefix that was only used elsewhere does not replace what a migration has defined.
        IF NEW.on_first_use AND NOT local.on_first_use AND NEW.origin = 'local' AND local.origin = 'local' THEN
            RETURN NULL;
        END IF;
        -- The attached tables that are here go on working.
        NEW.further_managers := (
            SELECT array_agg(DISTINCT role) FROM unnest(NEW.further_managers || local.further_managers) role);
        -- Under another format or key, the rows that are here already may hold other numbers.
        INSERT INTO segid.unread (name, relid, key)
        SELECT name, relid, key FROM segid.attachments JOIN segid.generators USING (name)
        WHERE name = NEW.name AND is_enabled AND pg_relation_size(relid) > 0
          AND (format, scramble_key) IS DISTINCT FROM (NEW.format, NEW.scramble_key);
        DELETE FROM segid.generators WHERE name = NEW.name;
        IF FOUND THEN
            PERFORM segid.discard_buffers(NEW.name);
        END IF;
        -- A generator that is declared here has its owner. A publisher may still send more rows.
        IF to_regprocedure(format('segid_generators.%I()', NEW.name)) IS NOT NULL
            AND current_setting('session_replication_role') <> 'replica'
        THEN
            NEW.on_first_use := coalesce(NEW.on_first_use, false);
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
    incidental constant text[] :=
        '{nonce, origin, created_at, former_formats, scramble_key, on_first_use, further_managers}';
    hand_over  constant text :=
        'Advance the hub''s generator past them or, if it cycles, wait until the clocks of the hub '
        'and its members have passed the time in the last ID drawn here. Then drop the local one '
        'with segid.drop_generator and force => true.';
    joined     name;
    culprit    text;
    names      text[];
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
            HINT = 'Create it on the hub, or drop the local one with segid.drop_generator '
                   'and force => true.';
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
    WITH replaced AS (DELETE FROM segid.generators RETURNING name)
    SELECT array_agg(name) INTO names FROM replaced;
    PERFORM segid.declare(name) FROM unnest(names) name;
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

ALTER TABLE segid.journal_entries ADD series bigint, ADD stood bigint, ADD reached bigint, ADD col text;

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

-- Declarations and owners.

ALTER TABLE segid.generators ADD on_first_use boolean, ADD further_managers text[];
ALTER TRIGGER incoming ON segid.horizons RENAME TO replicated;
COMMENT ON FUNCTION segid.is_valid(text, text) IS 'whether an ID fits a generator''s format';

ALTER FUNCTION segid.drop_generator RENAME TO former_drop_generator;

CREATE FUNCTION segid.drop_generator(name text, if_exists boolean = false, force boolean = false)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'drop_generator_wrapper';
COMMENT ON FUNCTION segid.drop_generator IS 'removes a generator and its counters';

CREATE FUNCTION segid.may_watch(name text) RETURNS boolean
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'may_watch_wrapper';
COMMENT ON FUNCTION segid.may_watch IS
    'internal: whether the caller may read the journal of this generator';

CREATE OR REPLACE VIEW segid.journal WITH (security_barrier) AS
SELECT at, role, action, name, nullif(scope, '') AS scope, nullif(period, '-infinity') AS period,
       first, last, note
FROM segid.journal_entries LEFT JOIN unnest(firsts, lasts) AS numbers (first, last) ON true
WHERE segid.require_journal_reader() AND segid.may_watch(name);

CREATE SCHEMA segid_generators;
COMMENT ON SCHEMA segid_generators IS 'the declaration of each generator';

CREATE FUNCTION segid.run_ddl(command text) RETURNS boolean
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'run_ddl_wrapper';
COMMENT ON FUNCTION segid.run_ddl IS
    'internal: runs a command without firing event triggers, which would get a superuser''s rights';

CREATE FUNCTION segid.write_declaration(name text, body text, new_owner oid) RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'write_declaration_wrapper';
COMMENT ON FUNCTION segid.write_declaration IS
    'internal: creates or replaces a declaration, by default for the database''s owner';

CREATE FUNCTION segid.declare(generator text, new_owner oid = NULL) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    declaration constant regprocedure := to_regprocedure(format('segid_generators.%I()', generator));
    options     text;
BEGIN
    SELECT jsonb_strip_nulls(to_jsonb(g) || jsonb_build_object('scramble', scramble_key IS NOT NULL))
           - '{nonce, scramble_key, origin, created_at, on_first_use}'::text[]
    INTO options FROM segid.generators g
    WHERE name = generator AND origin = 'local' AND on_first_use IS NOT TRUE;
    IF FOUND THEN
        RETURN segid.write_declaration(
            generator, format('SELECT ''%s''::jsonb', replace(options, '''', '\u0027')), new_owner);
    ELSIF declaration IS NOT NULL THEN
        PERFORM segid.run_ddl('DROP FUNCTION ' || declaration);
    END IF;
    RETURN false;
END $$;
COMMENT ON FUNCTION segid.declare IS
    'internal: writes the declaration of a generator from its row, or drops one that has no row';

CREATE FUNCTION segid.give_owner(generator text, is_restore boolean = true) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    creator oid;
BEGIN
    -- A parallel restore brings the generators, the journal and the triggers at the same time.
    -- They take turns under this lock, which holds up no draw, so the last of them sees the others.
    LOCK segid.horizons IN SHARE UPDATE EXCLUSIVE MODE;
    -- Whoever happened to use a prefix first is not its owner, unlike whoever then altered it.
    SELECT r.oid INTO creator
    FROM segid.generators g JOIN segid.journal_entries created USING (name, nonce)
    JOIN segid.journal_entries entry USING (name, nonce) LEFT JOIN pg_roles r ON rolname = entry.role
    WHERE name = generator AND on_first_use IS NULL AND created.action = 'create' AND entry.action = CASE
        WHEN name ~ '^[A-Z][A-Z0-9]{0,15}$' AND created.note LIKE '%"format": "{name}{YYYYMMDDHH24MISS}%'
        THEN 'alter' ELSE 'create' END
    ORDER BY entry.at LIMIT 1;
    -- A role that restores could not dump or drop again what it gave to others.
    IF is_restore AND NOT pg_has_role(session_user, creator, 'MEMBER') THEN
        creator := NULL;
    END IF;
    UPDATE segid.generators SET further_managers = (
        SELECT array_agg(DISTINCT pg_get_userbyid(relowner)::text)
        FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
        WHERE tgfoid = 'segid.attached'::regproc AND tgparentid = 0 AND position(
                  '\x00' || convert_to('generator=' || generator, getdatabaseencoding()) || '\x00'
                  IN tgargs) > 0
          AND has_database_privilege(relowner, current_database(), 'CREATE')
          AND NOT pg_has_role(relowner, 'pg_database_owner', 'USAGE')
          AND pg_has_role(relowner, creator, 'USAGE') IS NOT TRUE)
    WHERE name = generator AND on_first_use IS NULL;
    RETURN segid.declare(generator, creator);
END $$;
COMMENT ON FUNCTION segid.give_owner IS
    'internal: declares a generator, and gives one of an earlier release its owner and managers';

CREATE FUNCTION segid.prune_managers(generator text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owners constant text[] := ARRAY(
        SELECT pg_get_userbyid(relowner) FROM segid.attachments JOIN pg_class c ON c.oid = relid
        WHERE name = generator AND parent IS NULL);
BEGIN
    UPDATE segid.generators
    SET further_managers = (SELECT array_agg(role) FROM unnest(further_managers) role WHERE role = ANY (owners))
    WHERE name = generator AND origin = 'local' AND NOT further_managers <@ owners;
    RETURN CASE WHEN FOUND THEN segid.declare(generator) ELSE false END;
END $$;
COMMENT ON FUNCTION segid.prune_managers IS
    'internal: forgets the further managers of a generator that no longer own an attached table';

CREATE FUNCTION segid.declare_incoming() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_TABLE_NAME = 'journal_entries' THEN
        PERFORM segid.give_owner(NEW.name);
    ELSIF TG_OP = 'INSERT' THEN
        -- Reading an ID refuses a definition that is invalid.
        PERFORM segid.is_valid(NEW.name, ''), segid.give_owner(NEW.name);
    ELSE
        PERFORM segid.declare(OLD.name);
    END IF;
    RETURN NULL;
END $$;
COMMENT ON FUNCTION segid.declare_incoming IS
    'internal: has a declaration follow a row that is restored or replicated';

CREATE TRIGGER declared AFTER INSERT ON segid.generators
FOR EACH ROW WHEN (NEW.created_at <> now()) EXECUTE FUNCTION segid.declare_incoming();
CREATE TRIGGER replicated AFTER UPDATE OR DELETE ON segid.generators
FOR EACH ROW WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION segid.declare_incoming();
CREATE TRIGGER declared AFTER INSERT ON segid.journal_entries
FOR EACH ROW WHEN (NEW.action = 'create' AND NEW.at NOT BETWEEN now() AND clock_timestamp())
EXECUTE FUNCTION segid.declare_incoming();
ALTER TABLE segid.generators ENABLE ALWAYS TRIGGER declared, ENABLE REPLICA TRIGGER replicated;
ALTER TABLE segid.journal_entries ENABLE ALWAYS TRIGGER declared;

CREATE FUNCTION segid.keep_open() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    NEW.usage_role := 'public';
    RETURN NEW;
END $$;
COMMENT ON FUNCTION segid.keep_open IS
    'internal: opens a gapless generator of an earlier release to all roles';

CREATE TRIGGER earlier BEFORE INSERT OR UPDATE ON segid.generators
FOR EACH ROW WHEN (NEW.on_first_use IS NULL AND NEW.gapless AND NEW.usage_role IS NULL)
EXECUTE FUNCTION segid.keep_open();
ALTER TABLE segid.generators ENABLE ALWAYS TRIGGER earlier;

CREATE FUNCTION segid.after_ddl() RETURNS event_trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    command record;
    options text;
    modes   text;
BEGIN
    -- If the schema has been renamed, its old name may lead to a user's objects.
    IF NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtfoid = to_regproc('segid.after_ddl')) THEN
        RETURN;
    END IF;
    FOR command IN
        SELECT classid, objid, command_tag, schema_name, object_identity
        FROM pg_event_trigger_ddl_commands()
        WHERE NOT in_extension
    LOOP
        IF command.command_tag = 'CREATE TRIGGER' THEN
            IF EXISTS (SELECT FROM pg_trigger t JOIN pg_class c ON c.oid = tgrelid WHERE t.oid = command.objid
                       AND tgfoid = 'segid.attached'::regproc AND NOT pg_has_role(relowner, 'USAGE'))
            THEN
                RAISE insufficient_privilege USING
                    MESSAGE = 'only the owner of a table can give it a trigger that calls segid.attached',
                    HINT = 'Have the owner call segid.attach.';
            END IF;
            PERFORM segid.follow_ddl(command.classid, command.objid, true);
        ELSIF command.command_tag IN ('ALTER TYPE', 'ALTER DOMAIN') THEN
            PERFORM segid.follow_ddl(command.classid, command.objid, command.command_tag = 'ALTER DOMAIN');
        ELSIF command.command_tag LIKE '% TABLE' AND command.classid = 'pg_class'::regclass THEN
            -- An old snapshot may show the triggers of a new partition, and not those of its parent.
            PERFORM segid.follow_ddl(command.classid, command.objid, true) FROM pg_trigger
            WHERE tgfoid = 'segid.attached'::regproc AND tgrelid = ANY (command.objid || ARRAY(
                SELECT inhparent FROM pg_inherits WHERE inhrelid = command.objid
                UNION ALL SELECT inhrelid FROM pg_inherits WHERE inhparent = command.objid))
            LIMIT 1;
        END IF;
        CONTINUE WHEN coalesce(command.schema_name, '') NOT IN ('segid', 'segid_generators')
                  AND command.command_tag NOT IN ('ALTER FUNCTION', 'ALTER ROUTINE');

        -- The options are read from the function's text, since to call it would run a user's code.
        SELECT substring(prosrc FROM '^\s*SELECT ''({[^'']*})''::jsonb\s*$') INTO options
        FROM pg_proc p WHERE (p.tableoid, p.oid) = (command.classid, command.objid) AND pronargs = 0
            AND (command.schema_name = 'segid_generators' OR EXISTS (
                SELECT FROM pg_depend JOIN pg_extension e ON (refclassid, refobjid) = (e.tableoid, e.oid)
                WHERE (classid, objid, deptype, extname) = (p.tableoid, p.oid, 'x', 'segid')));
        IF (options IS NOT NULL OR command.schema_name = 'segid_generators')
            AND command.object_identity IS DISTINCT FROM
                'segid_generators.' || quote_ident(options::jsonb->>'name') || '()'
        THEN
            RAISE invalid_object_definition USING
                MESSAGE = format('%s is not the declaration of a generator', command.object_identity),
                HINT = 'The schema segid_generators holds only what segid.create_generator writes, '
                       'and a declaration cannot be renamed or moved.';
        ELSIF options IS NOT NULL AND NOT EXISTS (
            SELECT FROM pg_depend WHERE (classid, objid, deptype) = (command.classid, command.objid, 'x'))
        THEN
            -- A restore or a user has just created or replaced it.
            EXECUTE format('ALTER FUNCTION %s DEPENDS ON EXTENSION segid', command.object_identity);
            PERFORM segid.restore_definition(options::jsonb->>'name', NULL, options);
            -- Citus would copy it to its worker nodes, and refuse the dump's next statement.
            IF current_setting('citus.enable_metadata_sync', true) = 'on'
                AND EXISTS (SELECT FROM pg_extension WHERE extname = 'citus')
            THEN
                IF current_setting('check_function_bodies')::boolean THEN
                    RAISE feature_not_supported USING
                        MESSAGE = 'with Citus, only a restore can create or replace a declaration',
                        HINT = 'Call segid.create_generator or segid.alter_generator.';
                END IF;
                PERFORM set_config('citus.enable_metadata_sync', 'off', true),
                        set_config('segid_restore.holds_citus', 'on', true);
            END IF;
        ELSIF options IS NOT NULL AND current_setting('segid_restore.holds_citus', true) = 'on' THEN
            -- This is that statement, ALTER FUNCTION ... DEPENDS ON EXTENSION.
            PERFORM set_config('citus.enable_metadata_sync', 'on', true),
                    set_config('segid_restore.holds_citus', 'off', true);
        ELSIF command.schema_name = 'segid' AND command.command_tag = 'ALTER TABLE' THEN
            -- A restore with --disable-triggers needs these triggers, to merge its rows.
            SELECT string_agg(format('ENABLE %s TRIGGER %I', mode, tgname), ', ') INTO modes
            FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid, LATERAL (
                SELECT CASE tgname WHEN 'replicated' THEN 'REPLICA' ELSE 'ALWAYS' END) AS wanted (mode)
            WHERE tgrelid = command.objid AND pronamespace = 'segid'::regnamespace
              AND proname <> 'answer_member' AND tgenabled::text <> left(mode, 1);
            IF modes IS NOT NULL THEN
                EXECUTE format('ALTER TABLE %s %s', command.objid::regclass, modes);
            END IF;
        END IF;
    END LOOP;
END $$;
COMMENT ON FUNCTION segid.after_ddl IS
    'internal: has attachments and generators follow DDL, and keeps the catalog''s triggers enabled';

CREATE FUNCTION segid.after_drop() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    generator text;
BEGIN
    -- If the schema has been renamed, its old name may lead to a user's objects.
    IF NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtfoid = to_regproc('segid.after_drop')) THEN
        RETURN;
    END IF;
    -- A column that an attachment reads takes its triggers with it.
    PERFORM segid.follow_ddl('pg_class'::regclass, relid, TG_TAG IN ('DROP TRIGGER', 'DROP TABLE')) FROM (
        SELECT DISTINCT relid FROM pg_event_trigger_dropped_objects() JOIN segid.attachments ON relid = CASE
            WHEN object_type = 'trigger' THEN to_regclass(format('%I.%I', VARIADIC address_names[1:2]))::oid
            WHEN classid = 'pg_class'::regclass THEN objid END) AS changed;
    FOR generator IN
        SELECT address_names[2] FROM pg_event_trigger_dropped_objects()
        WHERE object_type = 'function' AND schema_name = 'segid_generators'
    LOOP
        CONTINUE WHEN NOT EXISTS (SELECT FROM segid.generators WHERE name = generator
                                  AND origin = 'local' AND on_first_use IS NOT TRUE);
        -- A restore with --clean drops the declarations, and then the extension.
        IF TG_TAG = 'DROP OWNED' OR NOT current_setting('check_function_bodies')::boolean THEN
            PERFORM segid.declare(generator);
        ELSE
            RAISE dependent_objects_still_exist USING
                MESSAGE = format('cannot drop the declaration of generator "%s"', generator),
                HINT = 'Call segid.drop_generator, which drops its counters too.';
        END IF;
    END LOOP;
END $$;
COMMENT ON FUNCTION segid.after_drop IS
    'internal: has attachments follow a drop, and keeps each generator declared';

-- Attached columns that look after themselves.

ALTER TABLE segid.segments ADD latest_day date;
ALTER FUNCTION segid.attach RENAME TO former_attach;

CREATE FUNCTION segid.attach(
    name text, tbl regclass, col name, scope_cols name[] = NULL, date_col name = NULL,
    when_col name = NULL, when_values text[] = NULL, at_commit boolean = false,
    supplied text = NULL, on_delete text = 'record', number_existing boolean = false,
    in_order boolean = false, OUT adopted bigint, OUT skipped bigint)
LANGUAGE c AS 'MODULE_PATHNAME', 'attach_wrapper';
COMMENT ON FUNCTION segid.attach IS 'has a generator number a column, and adopts the IDs in it';

CREATE FUNCTION segid.trigger_arguments(stored bytea) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT convert_from(decode(hex[1], 'hex'), getdatabaseencoding())
                 FROM regexp_matches(encode(stored, 'hex'), '((?:[^0].|0[^0])*)00', 'g') hex)
$$;
COMMENT ON FUNCTION segid.trigger_arguments IS 'internal: the arguments in pg_trigger.tgargs';

CREATE FUNCTION segid.trigger_sets(tbl oid)
RETURNS TABLE (key text, columns smallint[], is_copy boolean, is_enabled boolean, total bigint,
               disabled bigint, options jsonb)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY WITH own AS (
        SELECT segid.trigger_arguments(tgargs) AS arguments, tgattr, tgparentid, tgenabled,
               tgtype & 1 = 1 AS is_row, tgtype & 7 = 7 AS is_before_insert
        FROM pg_trigger WHERE tgrelid = tbl AND tgfoid = 'segid.attached'::regproc)
    SELECT main.arguments[1], ARRAY(SELECT unnest(main.tgattr)), main.tgparentid <> 0, counts.*, given.options
    FROM own main, LATERAL (
        SELECT bool_or(is_before_insert AND tgenabled <> 'D') IS TRUE, count(*) FILTER (WHERE is_counted),
               count(*) FILTER (WHERE is_counted AND tgenabled = 'D')
        FROM own, LATERAL (SELECT is_row OR main.tgparentid = 0) AS _ (is_counted) WHERE arguments[1] = main.arguments[1]
    ) AS counts (is_enabled, total, disabled), LATERAL (
        SELECT jsonb_build_object(
            'generator', min(value) FILTER (WHERE option = 'generator'),
            'col', min(attname) FILTER (WHERE option = 'col'),
            'scope_cols', jsonb_agg(attname ORDER BY place) FILTER (WHERE option = 'scope_col'),
            'date_col', min(attname) FILTER (WHERE option = 'date_col'),
            'when_col', min(attname) FILTER (WHERE option = 'when_col'),
            'when_values', jsonb_agg(value ORDER BY place) FILTER (WHERE option = 'when_value'),
            'at_commit', bool_or(argument = 'at_commit=true'),
            'supplied', min(value) FILTER (WHERE option = 'supplied'),
            'on_delete', min(split_part(value, '_', 1)) FILTER (WHERE option = 'on_delete'),
            'in_order', bool_or(argument = 'in_order=true'))
        FROM unnest('col=1'::text || main.arguments[2:]) WITH ORDINALITY AS _ (argument, place),
             split_part(argument, '=', 1) AS option, substr(argument, length(option) + 2) AS value
        LEFT JOIN pg_attribute ON attrelid = tbl AND attnum = main.tgattr[substring(value FROM '^[0-9]{1,4}$')::int - 1]
    ) AS given (options)
    WHERE cardinality(main.arguments) > 1 AND counts.total = CASE main.tgparentid WHEN 0 THEN 5 ELSE 4 END;
END $$;
COMMENT ON FUNCTION segid.trigger_sets IS 'internal: each whole set of the triggers that segid.attach makes';

CREATE OR REPLACE VIEW segid.columns AS
SELECT *, (SELECT options - '{generator, col}'::text[] FROM segid.trigger_sets(tbl)
           WHERE kind = 'attached' AND options->>'col' = col LIMIT 1) AS options
FROM segid.read_columns();

CREATE TABLE segid.attachments (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    relid      oid NOT NULL,
    key        text NOT NULL,
    name       text COLLATE "C" NOT NULL,
    tbl        text NOT NULL,
    parent     oid,
    numbered   smallint,
    labels     text[],
    is_enabled boolean,
    loaded_by  integer,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (relid, key)
) USING heap;
CREATE INDEX attachments_by_name ON segid.attachments (name);
CREATE INDEX attachments_by_parent ON segid.attachments (parent);
COMMENT ON TABLE segid.attachments IS 'internal: each table and partition that is attached';

CREATE TABLE segid.unread (
    name       text COLLATE "C",
    id         text COLLATE "C" DEFAULT gen_random_uuid(),
    relid      oid NOT NULL,
    key        text NOT NULL,
    number     text,
    scope      text,
    is_new     boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name, id)
) USING heap;
COMMENT ON TABLE segid.unread IS 'internal: the rows that a generator must read before its next draw';

SELECT pg_extension_config_dump('segid.attachments',
    'WHERE is_enabled AND (relid, key) NOT IN (SELECT relid, key FROM segid.unread)');

CREATE FUNCTION segid.merge_attachment() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    restored oid;
BEGIN
    -- What a publisher has seen of its own tables says nothing of a subscriber's.
    IF TG_TABLE_NAME = 'attachments' AND NOT current_setting('check_function_bodies')::boolean THEN
        -- A parallel restore may be making the triggers just now.
        LOCK segid.horizons IN SHARE UPDATE EXCLUSIVE MODE;
        restored := to_regclass(NEW.tbl);
        DELETE FROM segid.unread WHERE (name, relid, key) = (NEW.name, restored, NEW.key) AND is_new;
        INSERT INTO segid.attachments (relid, key, name, tbl, loaded_by)
        SELECT restored, NEW.key, NEW.name, NEW.tbl, pg_backend_pid() WHERE restored IS NOT NULL
        ON CONFLICT DO NOTHING;
    END IF;
    RETURN NULL;
END $$;
COMMENT ON FUNCTION segid.merge_attachment IS
    'internal: learns from a restored row that a table need not be read';

CREATE TRIGGER incoming BEFORE INSERT ON segid.attachments
FOR EACH ROW WHEN (NEW.created_at <> now()) EXECUTE FUNCTION segid.merge_attachment();
CREATE TRIGGER incoming BEFORE INSERT ON segid.unread
FOR EACH ROW WHEN (NEW.created_at <> now()) EXECUTE FUNCTION segid.merge_attachment();
CREATE TRIGGER changed AFTER INSERT ON segid.unread
FOR EACH ROW EXECUTE FUNCTION segid.invalidate();
ALTER TABLE segid.attachments ENABLE ALWAYS TRIGGER incoming;
ALTER TABLE segid.unread ENABLE ALWAYS TRIGGER incoming, ENABLE ALWAYS TRIGGER changed;

CREATE FUNCTION segid.base_types(declared oid) RETURNS SETOF oid
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE types (one) AS (
        SELECT declared UNION SELECT typbasetype FROM pg_type JOIN types ON oid = one WHERE typtype = 'd')
    SELECT one FROM types
$$;
COMMENT ON FUNCTION segid.base_types IS 'internal: a type and, if it is a domain, those beneath it';

CREATE FUNCTION segid.refuse_unfit(changed oid, numbered bigint, options jsonb) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fault record;
BEGIN
    SELECT why, hint INTO fault
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum), LATERAL (VALUES
        (attidentity <> '' OR pg_get_expr(adbin, adrelid) !~ '^[(]?(NULL|'''')::[^(|]*$',
         'has a default or is an identity', 'Remove that with DROP DEFAULT or DROP IDENTITY, or detach it.'),
        (EXISTS (SELECT FROM pg_type WHERE oid IN (SELECT segid.base_types(atttypid))
                 AND (typnotnull OR typdefaultbin IS NOT NULL)),
         'has a domain with a default or NOT NULL', 'Put NOT NULL on the column instead.'),
        (attnotnull AND (options->'at_commit')::boolean,
         'does not allow NULL', 'With at_commit it is NULL until the commit. Drop its NOT NULL.'),
        (EXISTS (SELECT FROM pg_depend WHERE (classid, objid, objsubid, deptype) =
                 ('pg_class'::regclass, attrelid, attnum, 'i') AND refobjid = attrelid),
         'is in the partition key', 'A row goes to its partition before it is numbered. Partition by another column.'),
        ((SELECT count(*) > 1 FROM segid.trigger_sets(changed) s WHERE s.columns[1] = attnum),
         'has a second attachment', 'Detach the partition''s own column first.')
    ) AS faults (is_so, why, hint)
    WHERE (attrelid, attnum) = (changed, numbered) AND is_so;
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING HINT = fault.hint, MESSAGE = format(
            'column "%s" of %s cannot be attached while it %s', options->>'col', changed::regclass, fault.why);
    END IF;
    RETURN true;
END $$;
COMMENT ON FUNCTION segid.refuse_unfit IS 'internal: an error if a column cannot be numbered as it is';

CREATE FUNCTION segid.partition_detached(parent oid, partition oid, key text) RETURNS boolean
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'partition_detached_wrapper';
COMMENT ON FUNCTION segid.partition_detached IS
    'internal: journals the numbers that leave with a partition, or refuses';

CREATE FUNCTION segid.end_attachment(known segid.attachments, refuses boolean) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_dropped constant boolean := NOT EXISTS (SELECT FROM pg_class WHERE oid = known.relid);
    -- The options of the partitioned table, if that is still attached and has lost this partition.
    left_behind constant jsonb := (
        SELECT options FROM segid.trigger_sets(known.parent) s WHERE s.key = known.key AND NOT EXISTS (
            SELECT FROM pg_inherits WHERE (inhrelid, inhparent) = (known.relid, known.parent)));
BEGIN
    DELETE FROM segid.attachments WHERE id = known.id;
    IF left_behind IS NOT NULL AND NOT is_dropped THEN
        PERFORM segid.partition_detached(known.parent, known.relid, known.key);
    ELSIF left_behind IS NOT NULL AND refuses AND (left_behind->>'on_delete' = 'refuse'
        OR (SELECT gapless FROM segid.generators WHERE name = known.name))
    THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = format('cannot drop partition %s, since column "%s" of %s is attached',
                             known.tbl, left_behind->>'col', known.parent::regclass),
            HINT = 'First run ALTER TABLE ... DETACH PARTITION, which accounts for its numbers.';
    ELSIF known.parent IS NULL AND refuses AND EXISTS (
        SELECT FROM pg_attribute WHERE (attrelid, attnum) = (known.relid, known.numbered) AND NOT attisdropped)
    THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = format('generator "%s" numbers %s, and needs the column or trigger that this removes',
                             known.name, known.tbl),
            HINT = 'First call segid.attach again without that column, or call segid.detach.';
    END IF;
    PERFORM segid.prune_managers(known.name) WHERE refuses AND known.parent IS NULL;
    DELETE FROM segid.unread WHERE (name, relid, key) = (known.name, known.relid, known.key);
    -- A restore with --clean drops a partition's own trigger by itself.
    PERFORM segid.run_ddl(format('DROP TRIGGER %I ON %s', tgname, known.relid::regclass)) FROM pg_trigger
    WHERE refuses AND known.parent IS NOT NULL AND tgrelid = known.relid AND tgparentid = 0
      AND tgfoid = 'segid.attached'::regproc AND (segid.trigger_arguments(tgargs))[1] = known.key;
    RETURN true;
END $$;
COMMENT ON FUNCTION segid.end_attachment IS
    'internal: forgets a table that has lost the triggers of an attachment, or refuses';

CREATE FUNCTION segid.mend_triggers(changed regclass, key text, col text, is_restore boolean)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    own constant oid[] := ARRAY(
        SELECT oid FROM pg_trigger WHERE tgrelid = changed AND tgfoid = 'segid.attached'::regproc
            AND (segid.trigger_arguments(tgargs))[1] = key);
    for_truncate constant name[] := ARRAY(
        SELECT tgname FROM pg_trigger WHERE oid = ANY (own) AND tgtype & 1 = 0 ORDER BY oid);
BEGIN
    -- Only the trigger that fires before an insert is to see the rows of replica mode. A partition's
    -- own trigger is enabled with those that it has from its parent.
    PERFORM segid.run_ddl(format('ALTER TABLE ONLY %s ENABLE %s TRIGGER %I', changed, nullif(mode, 'ORIGIN'), tgname))
    FROM pg_trigger, LATERAL (SELECT CASE tgtype & 7 WHEN 7 THEN 'ALWAYS' ELSE 'ORIGIN' END) AS wanted (mode)
    WHERE oid = ANY (own) AND tgenabled::text <> left(mode, 1) AND (tgenabled <> 'D' OR NOT is_restore AND tgtype & 1 = 0
        AND (SELECT bool_and(tgparentid <> 0 AND tgenabled <> 'D') FROM pg_trigger WHERE oid = ANY (own) AND tgtype & 1 = 1));

    -- PostgreSQL gives a partition only the row triggers of its parent. A restore may go on to bring
    -- this one too, under any name that it has had before, and that one then takes its place.
    IF for_truncate = '{}' AND (SELECT relkind = 'r' FROM pg_class WHERE oid = changed) THEN
        PERFORM segid.run_ddl(format(
            'CREATE TRIGGER %I BEFORE TRUNCATE OR UPDATE OF %I ON %s EXECUTE FUNCTION segid.attached(%L)',
            key || '_' || CASE WHEN is_restore THEN left(gen_random_uuid()::text, 8) ELSE 'emptied' END,
            col, changed, key));
    ELSIF cardinality(for_truncate) > 1 THEN
        PERFORM segid.run_ddl(format('DROP TRIGGER %I ON %s', for_truncate[1], changed));
    END IF;
    RETURN true;
END $$;
COMMENT ON FUNCTION segid.mend_triggers IS
    'internal: gives the triggers of an attachment their modes, and a partition one for TRUNCATE';

CREATE FUNCTION segid.keep_attachment(changed oid, triggers record, is_restore boolean, refuses boolean)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    options constant jsonb := triggers.options;
    known   segid.attachments;
    seen    segid.attachments;
BEGIN
    IF is_restore AND NOT EXISTS (SELECT FROM segid.attachments WHERE (relid, key) = (changed, triggers.key)) THEN
        -- A parallel restore may be loading the row just now.
        LOCK segid.horizons IN SHARE UPDATE EXCLUSIVE MODE;
    END IF;
    SELECT * INTO known FROM segid.attachments WHERE (relid, key) = (changed, triggers.key);
    SELECT coalesce(known.id, gen_random_uuid()), changed, triggers.key, options->>'generator', changed::regclass,
           (SELECT inhparent FROM pg_inherits WHERE inhrelid = changed AND triggers.is_copy), triggers.columns[1],
           ARRAY(SELECT enumlabel FROM pg_attribute, segid.base_types(atttypid) JOIN pg_enum ON enumtypid = base_types
                 WHERE attrelid = changed AND (options->'scope_cols' ? attname
                     OR options->>'when_col' = attname AND options->'when_values' ? enumlabel) ORDER BY 1),
           triggers.is_enabled, NULL, coalesce(known.created_at, now())
    INTO seen;

    IF refuses THEN
        PERFORM segid.refuse_unfit(changed, seen.numbered, options);
        IF triggers.disabled NOT IN (0, triggers.total) THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('only some of the triggers that number column "%s" of %s would be enabled',
                                 options->>'col', seen.tbl),
                HINT = 'Disable or enable them all in one statement, such as ALTER TABLE ... DISABLE TRIGGER USER.';
        ELSIF NOT known.labels <@ seen.labels THEN
            RAISE dependent_objects_still_exist USING
                MESSAGE = format('cannot rename a label by which column "%s" of %s is numbered', options->>'col', seen.tbl),
                HINT = 'Call segid.detach, rename the label, and call segid.attach, all in one transaction.';
        END IF;
    END IF;

    -- A dump speaks for a table only while its restore runs. Between two runs, anyone could add rows.
    IF seen.is_enabled AND NOT coalesce(known.is_enabled, is_restore AND EXISTS (
            SELECT FROM pg_stat_get_activity(coalesce(known.loaded_by, 0)) WHERE backend_start < known.created_at))
        AND (SELECT relkind = 'f' OR pg_relation_size(oid) > 0 FROM pg_class WHERE oid = changed)
    THEN
        INSERT INTO segid.unread (name, relid, key, is_new)
        VALUES (seen.name, changed, seen.key, is_restore AND known.id IS NULL);
    END IF;
    IF seen IS DISTINCT FROM known THEN
        DELETE FROM segid.attachments WHERE id = known.id;
        seen.created_at := now();
        INSERT INTO segid.attachments SELECT seen.*;
    END IF;

    PERFORM segid.prune_managers(seen.name) WHERE refuses AND seen.parent IS NULL;
    RETURN segid.mend_triggers(changed, seen.key, options->>'col', is_restore);
END $$;
COMMENT ON FUNCTION segid.keep_attachment IS
    'internal: checks and records an attached table';

CREATE FUNCTION segid.follow_table(changed oid, is_restore boolean, refuses boolean) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    inherited record;
BEGIN
    PERFORM segid.end_attachment(a, refuses) FROM segid.attachments a
    WHERE relid = changed AND is_enabled IS NOT NULL
      AND key NOT IN (SELECT key FROM segid.trigger_sets(changed));
    PERFORM segid.keep_attachment(changed, s, is_restore, refuses) FROM segid.trigger_sets(changed) s;

    -- Unlike a partition, a table that inherits gets no triggers from its parent.
    SELECT tbl, own.attname INTO inherited
    FROM pg_inherits JOIN segid.attachments ON relid = inhparent
    JOIN pg_attribute above ON (above.attrelid, above.attnum) = (relid, numbered)
    JOIN pg_attribute own ON (own.attrelid, own.attname) = (inhrelid, above.attname)
    JOIN pg_class c ON c.oid = inhrelid
    WHERE refuses AND inhrelid = changed AND NOT relispartition AND NOT EXISTS (
        SELECT FROM pg_trigger WHERE (tgrelid, tgfoid, tgattr[0]) = (changed, 'segid.attached'::regproc, own.attnum));
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('%s would inherit the attached column "%s" of %s without being attached',
                             changed::regclass, inherited.attname, inherited.tbl),
            HINT = 'Attach a child before its parent, or before ALTER TABLE ... INHERIT. Detach it after its parent.';
    END IF;

    PERFORM segid.follow_table(child, is_restore, refuses) FROM (
        SELECT inhrelid FROM pg_inherits WHERE inhparent = changed
        UNION SELECT relid FROM segid.attachments WHERE parent = changed) AS children (child);
    RETURN true;
END $$;
COMMENT ON FUNCTION segid.follow_table IS
    'internal: follows or refuses what has been done to a table and to those beneath it';

CREATE FUNCTION segid.follow_ddl(class oid, object oid, could_be_dump boolean) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    -- Every dump begins by turning this setting off.
    is_dump    constant boolean := could_be_dump AND NOT current_setting('check_function_bodies')::boolean;
    is_trusted constant boolean := pg_has_role(session_user, 'pg_database_owner', 'USAGE');
BEGIN
    -- If the schema has been renamed, its old name may lead to a user's objects.
    IF NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtfoid = to_regproc('segid.after_ddl')) THEN
        RETURN false;
    ELSIF class = 'pg_type'::regclass THEN
        PERFORM segid.follow_table(relid, false, true) FROM segid.attachments a
        WHERE parent IS NULL AND is_enabled IS NOT NULL AND NOT is_dump AND EXISTS (
            SELECT FROM pg_attribute WHERE attrelid = relid AND object IN (SELECT segid.base_types(atttypid)));
        RETURN true;
    ELSIF class = 'pg_trigger'::regclass THEN
        -- An attached table of an earlier release keeps working after a restore.
        PERFORM segid.give_owner(generator)
        FROM pg_trigger, substring((segid.trigger_arguments(tgargs))[2] FROM '^generator=(.*)') AS generator
        WHERE oid = object AND tgfoid = 'segid.attached'::regproc AND generator <> '' AND is_dump AND is_trusted;
        object := (SELECT tgrelid FROM pg_trigger WHERE oid = object);
    END IF;
    RETURN segid.follow_table(object, is_restore, NOT is_restore) FROM (
        SELECT is_dump AND (is_trusted OR NOT EXISTS (
            SELECT FROM pg_class WHERE oid = object AND NOT pg_has_role(session_user, relowner, 'USAGE')))
    ) AS session (is_restore);
END $$;
COMMENT ON FUNCTION segid.follow_ddl IS 'internal: has the attachments follow a change to a table, trigger or type';

-- UUIDs and ranges.

CREATE FUNCTION segid.uuid_min(at timestamptz)
RETURNS uuid LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_min_wrapper';
COMMENT ON FUNCTION segid.uuid_min(timestamptz) IS 'the lowest version 7 UUID of an instant';

ALTER FUNCTION segid.reserve(text, bigint, text) RENAME TO former_reserve;
ALTER FUNCTION segid.reserve(text, bigint, bigint) RENAME TO former_reserve;
ALTER FUNCTION segid.reserve(text, bigint, uuid) RENAME TO former_reserve;

CREATE FUNCTION segid.reserve(
    name text, count bigint, scope text = NULL, OUT first bigint, OUT last bigint)
RETURNS SETOF record LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'reserve_wrapper';
COMMENT ON FUNCTION segid.reserve(text, bigint, text) IS
    'draws consecutive values of a plain generator';

CREATE FUNCTION segid.reserve(
    name text, count bigint, scope bigint, OUT first bigint, OUT last bigint)
RETURNS SETOF record LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'reserve_wrapper';
COMMENT ON FUNCTION segid.reserve(text, bigint, bigint) IS
    'draws consecutive values of a plain generator, for a bigint scope';

CREATE FUNCTION segid.reserve(
    name text, count bigint, scope uuid, OUT first bigint, OUT last bigint)
RETURNS SETOF record LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'reserve_wrapper';
COMMENT ON FUNCTION segid.reserve(text, bigint, uuid) IS
    'draws consecutive values of a plain generator, for a uuid scope';

-- Default privileges reach the new objects too.

SELECT segid.revoke_grants('FUNCTION ' || oid::regprocedure, proacl, proowner)
FROM pg_proc WHERE pronamespace = 'segid'::regnamespace AND proname IN (
    'protocol', 'require_protocol', 'share_definition', 'share_segment', 'answer_bump',
    'forget_rolled_back', 'drop_generator', 'may_watch', 'declare', 'give_owner', 'declare_incoming',
    'keep_open', 'after_ddl', 'after_drop', 'write_declaration', 'attach', 'trigger_arguments',
    'trigger_sets', 'merge_attachment', 'base_types', 'refuse_unfit', 'partition_detached',
    'end_attachment', 'keep_attachment', 'follow_table', 'follow_ddl', 'prune_managers', 'run_ddl',
    'mend_triggers', 'uuid_min', 'reserve');
GRANT EXECUTE ON FUNCTION segid.forget_rolled_back, segid.drop_generator, segid.may_watch,
    segid.attach, segid.trigger_arguments, segid.trigger_sets, segid.base_types, segid.follow_ddl,
    segid.uuid_min, segid.reserve(text, bigint, text), segid.reserve(text, bigint, bigint),
    segid.reserve(text, bigint, uuid)
TO PUBLIC;

SELECT segid.revoke_grants('SCHEMA segid_generators', nspacl, nspowner)
FROM pg_namespace WHERE nspname = 'segid_generators';
GRANT USAGE, CREATE ON SCHEMA segid_generators TO PUBLIC;

SELECT segid.revoke_grants('TABLE ' || oid::regclass, relacl, relowner)
FROM pg_class WHERE oid = ANY ('{segid.reservations, segid.attachments, segid.unread}'::regclass[]);
GRANT SELECT, INSERT ON segid.reservations, segid.attachments TO pg_database_owner;
GRANT SELECT ON segid.unread TO pg_database_owner;

-- What users granted or revoked on a replaced function holds for its successor. Only
-- the privileges of a fresh installation are recorded as the extension's own.
DO $$
DECLARE
    f record;
    one record;
BEGIN
    FOR f IN SELECT successor.oid, successor.proacl AS fresh, former.proacl AS wanted
             FROM pg_proc successor JOIN pg_proc former USING (pronamespace)
             WHERE pronamespace = 'segid'::regnamespace
               AND former.proname = 'former_' || successor.proname
               AND (successor.proargtypes::text || ' ') ^@ (former.proargtypes::text || ' ')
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

DROP FUNCTION segid.former_drop_generator, segid.former_attach;

-- A function cannot begin to return a set and keep its OID. So if a user's view, default or function
-- names segid.reserve, the old one stays for it, outside the extension, and calls the new one. It
-- must be in a schema that is dumped, and have an owner who can restore it.
DO $$
DECLARE
    f record;
BEGIN
    FOR f IN SELECT p.oid::regprocedure AS former, pg_get_function_arguments(p.oid) AS arguments,
                    CASE nspname WHEN 'pg_catalog' THEN 'public' ELSE nspname END AS schema,
                    datdba::regrole AS owner
             FROM pg_proc p, pg_database, pg_extension JOIN pg_namespace n ON n.oid = extnamespace
             WHERE pronamespace = 'segid'::regnamespace AND proname = 'former_reserve'
               AND extname = 'segid' AND datname = current_database()
    LOOP
        BEGIN
            EXECUTE format('DROP FUNCTION %s', f.former);
        EXCEPTION WHEN dependent_objects_still_exist THEN
            EXECUTE format('CREATE OR REPLACE FUNCTION segid.former_reserve(%s) LANGUAGE sql
                            AS %L', f.arguments, 'SELECT * FROM segid.reserve($1, $2, $3)');
            EXECUTE format('ALTER EXTENSION segid DROP FUNCTION %s', f.former);
            DELETE FROM pg_init_privs WHERE (classoid, objoid) = ('pg_proc'::regclass, f.former);
            EXECUTE format('ALTER FUNCTION %s SET SCHEMA %I', f.former, f.schema);
            EXECUTE format('ALTER FUNCTION %s OWNER TO %s', f.former, f.owner);
        END;
    END LOOP;
END $$;

-- An earlier restore with --disable-triggers has left the catalog's triggers in another mode.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('ALTER TABLE %s ENABLE %s TRIGGER %I', tgrelid::regclass,
                      CASE tgname WHEN 'replicated' THEN 'REPLICA' ELSE 'ALWAYS' END, tgname)
        FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid JOIN pg_class c ON c.oid = tgrelid
        WHERE pronamespace = 'segid'::regnamespace AND relnamespace = pronamespace AND relkind = 'r'
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;

-- Each generator gets its owner and its declaration. A gapless one stays open to all roles, unless
-- all its columns are attached to tables whose owners manage it.
SELECT segid.give_owner(name, is_restore => false) FROM segid.generators;

UPDATE segid.generators SET on_first_use = false;

WITH defaults (expression) AS MATERIALIZED (
    SELECT pg_get_expr(adbin, 0) FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
    WHERE CASE WHEN attgenerated = '' THEN pg_get_expr(adbin, 0) END LIKE '%next\_%id(%')
UPDATE segid.generators g SET usage_role = nullif(usage_role, (
    SELECT CASE WHEN bool_and(is_managed) THEN 'public' END FROM (
        SELECT tgfoid = 'segid.attached'::regproc AND (
                   has_database_privilege(relowner, current_database(), 'CREATE')
                   OR pg_has_role(relowner, (SELECT oid FROM pg_roles WHERE rolname = manage_role), 'MEMBER')
                   IS TRUE)
        FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
        WHERE tgparentid = 0 AND (
            tgfoid = 'segid.assign'::regproc
                AND position(convert_to(name, getdatabaseencoding()) IN tgargs) > 0
            OR tgfoid = 'segid.attached'::regproc AND position(
                '\x00' || convert_to('generator=' || name, getdatabaseencoding()) || '\x00' IN tgargs) > 0)
        UNION ALL
        SELECT false FROM defaults WHERE expression LIKE '%' || regexp_replace(name, '\W', '%', 'g') || '%'
    ) AS columns (is_managed)))
WHERE gapless AND usage_role = 'public';

SELECT segid.declare(name) FROM segid.generators;

-- 0.2.0 did not see every row, so each attached table that has any becomes unread.
SELECT segid.follow_table(tgrelid, is_restore => false, refuses => false) FROM (
    SELECT DISTINCT tgrelid FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
    WHERE tgfoid = 'segid.attached'::regproc AND tgparentid = 0 AND NOT pg_is_other_temp_schema(relnamespace)
) AS attached;

CREATE EVENT TRIGGER segid_ddl ON ddl_command_end EXECUTE FUNCTION segid.after_ddl();
CREATE EVENT TRIGGER segid_drop ON sql_drop EXECUTE FUNCTION segid.after_drop();
ALTER EVENT TRIGGER segid_ddl ENABLE ALWAYS;
ALTER EVENT TRIGGER segid_drop ENABLE ALWAYS;
