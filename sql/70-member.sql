
-- The member's side of several servers. segid.hub is the foreign table that join_hub creates.

CREATE FUNCTION segid.send_request(sender oid, request text, unanswered text) RETURNS text
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'send_request_wrapper';
COMMENT ON FUNCTION segid.send_request IS
    'internal: inserts into segid.hub through the user mapping of a role, and returns the reply';

-- Requests are sent with a superuser's rights. Whoever owns the server or the foreign table can
-- point them anywhere, so both must belong to superusers.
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

-- Every request goes through the user mapping of the superuser who joined, and so owns segid.hub.
CREATE FUNCTION segid.ask_hub(action text, details jsonb) RETURNS jsonb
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

-- The copies of the scopes' settings may not suit a definition that has changed. They are fetched
-- again as they are needed, so the values that were reserved under them must go too.
CREATE FUNCTION segid.keep_definition(wanted text, definition jsonb) RETURNS boolean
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
COMMENT ON FUNCTION segid.keep_definition IS
    'internal: replaces the copy of a hub''s generator; returns whether the hub just created it';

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

CREATE FUNCTION segid.join_hub(server name) RETURNS boolean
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

CREATE FUNCTION segid.leave_hub(force boolean = false) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segid.require_superuser('leave_hub');
    LOCK segid.generators, segid.segments, segid.membership IN EXCLUSIVE MODE;
    IF NOT EXISTS (SELECT FROM segid.membership) THEN
        RETURN false;
    END IF;
    PERFORM segid.discard_buffers(name) FROM segid.generators;
    IF force IS NOT TRUE THEN
        PERFORM segid.ask_hub('leave', jsonb_build_object('horizon', segid.raise_horizons(0)));
    END IF;
    -- Deleting the copies would let a prefix be created again here, and count from 1.
    UPDATE segid.generators SET origin = 'retired';
    DELETE FROM segid.membership;
    DROP FOREIGN TABLE IF EXISTS segid.hub;
    RETURN true;
END $$;
COMMENT ON FUNCTION segid.leave_hub IS
    'ends this database''s membership; with force, without telling the hub (superuser only)';
