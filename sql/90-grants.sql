
-- Default privileges reach an extension's objects too, so first take back every grant.

CREATE FUNCTION segid.revoke_grants(object text, acl aclitem[], owner oid) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    grantees text[] := ARRAY(SELECT DISTINCT grantee::regrole::text FROM aclexplode(acl)
                             WHERE grantee NOT IN (0, owner));
BEGIN
    EXECUTE format('REVOKE ALL ON %s FROM %s', object,
                   array_to_string(grantees || 'PUBLIC'::text, ', '));
    RETURN cardinality(grantees);
END $$;
COMMENT ON FUNCTION segid.revoke_grants IS 'internal: leaves an object to its owner alone';

SELECT segid.revoke_grants('SCHEMA ' || nspname, nspacl, nspowner)
FROM pg_namespace WHERE nspname IN ('segid', 'segid_generators');

SELECT segid.revoke_grants('TABLE ' || oid::regclass, relacl, relowner)
FROM pg_class WHERE relnamespace = 'segid'::regnamespace AND relkind IN ('r', 'v', 'S');

SELECT segid.revoke_grants('FUNCTION ' || oid::regprocedure, proacl, proowner)
FROM pg_proc WHERE pronamespace = 'segid'::regnamespace;

-- These check for themselves what a caller may do.
GRANT USAGE ON SCHEMA segid TO PUBLIC;
GRANT USAGE, CREATE ON SCHEMA segid_generators TO PUBLIC;
GRANT SELECT ON segid.status, segid.columns, segid.journal TO PUBLIC;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA segid TO PUBLIC;
GRANT EXECUTE ON FUNCTION
    @extschema@.next_business_id(text, text, date),
    @extschema@.next_business_id(text, bigint, date),
    @extschema@.next_business_id(text, uuid, date),
    @extschema@.snowflake_id(),
    @extschema@.snowflake_id(text)
TO PUBLIC;

-- These do not.
REVOKE EXECUTE ON FUNCTION
    segid.invalidate, segid.discard_buffers, segid.merge_incoming, segid.raise_horizons,
    segid.follow_horizon, segid.own_node, segid.share_definition, segid.share_segment,
    segid.admit_member, segid.answer_member, segid.ask_hub, segid.keep_definition,
    segid.revoke_grants, segid.skip_values, segid.follow_counter, segid.confirm_commit,
    segid.dismiss_member, segid.send_request, segid.require_superuser_owns, segid.link_to_hub,
    segid.answer_bump, segid.keep_settings, segid.protocol, segid.require_protocol,
    segid.declare, segid.give_owner, segid.declare_incoming, segid.keep_open, segid.after_ddl,
    segid.after_drop, segid.write_declaration,
    segid.merge_attachment, segid.refuse_unfit, segid.mend_triggers,
    segid.partition_detached, segid.end_attachment,
    segid.keep_attachment, segid.follow_table, segid.prune_managers, segid.run_ddl
FROM PUBLIC;

-- What a dump and a restore need.
GRANT SELECT, INSERT ON segid.generators, segid.segments, segid.members, segid.membership,
    segid.journal_entries, segid.scopes, segid.reservations, segid.attachments
TO pg_database_owner;
GRANT SELECT ON segid.horizons, segid.unread TO pg_database_owner;
GRANT SELECT, UPDATE ON SEQUENCE segid.snowflake_horizon, segid.stamp_horizon
TO pg_database_owner;
-- pg_dump reads an extension's sequences even for a dump of the schema alone.
GRANT SELECT ON SEQUENCE segid.snowflake_horizon, segid.stamp_horizon TO PUBLIC;
