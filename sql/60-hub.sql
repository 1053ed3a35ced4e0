
-- The hub's side of several servers. A member asks by inserting into one view, so that is all
-- that its role needs rights on.

CREATE FUNCTION segid.own_node() RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'own_node_wrapper';
COMMENT ON FUNCTION segid.own_node IS 'internal: segid.node_id, unless its setting was rejected';

-- A hub and its members must be of one release. This is 300 for 0.3.0.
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

CREATE FUNCTION segid.confirm_commit() RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'confirm_commit_wrapper';
COMMENT ON FUNCTION segid.confirm_commit IS
    'internal: closes the connection if this transaction commits without its synchronous standbys';

CREATE FUNCTION segid.admit_member(claimed bigint, proof uuid) RETURNS jsonb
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

-- The next holder of the node begins beyond its horizon, so a member must not be able to lower
-- that, or to put it further ahead than a wrong time zone would.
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

-- The failure of one bump is its reply, so that it does not undo the others.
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

CREATE FUNCTION segid.answer_member() RETURNS trigger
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

CREATE VIEW segid.hub_requests AS SELECT NULL::jsonb AS request, NULL::jsonb AS reply WHERE false;
COMMENT ON VIEW segid.hub_requests IS
    'where members ask their hub; their role needs SELECT and INSERT on it, and nothing else';

CREATE TRIGGER answer INSTEAD OF INSERT ON segid.hub_requests
FOR EACH ROW EXECUTE FUNCTION segid.answer_member();

CREATE FUNCTION segid.require_superuser(caller text) RETURNS boolean
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'require_superuser_wrapper';
COMMENT ON FUNCTION segid.require_superuser IS 'internal: an error for any other role';

CREATE FUNCTION segid.release_node(node bigint) RETURNS boolean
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
