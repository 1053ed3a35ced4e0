
-- A generator's declaration is a function of its name that returns its options. A dump of the
-- schema has it, and its owner owns the generator. The library reads only the generator's row, and
-- nothing here ever calls a declaration.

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

-- Before 0.3.0 a generator had no owner, and any role with CREATE on the database could manage it.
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
-- A row that merge_incoming deletes is about to be replaced, and keeps its declaration.
CREATE TRIGGER replicated AFTER UPDATE OR DELETE ON segid.generators
FOR EACH ROW WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION segid.declare_incoming();
CREATE TRIGGER declared AFTER INSERT ON segid.journal_entries
FOR EACH ROW WHEN (NEW.action = 'create' AND NEW.at NOT BETWEEN now() AND clock_timestamp())
EXECUTE FUNCTION segid.declare_incoming();
ALTER TABLE segid.generators ENABLE ALWAYS TRIGGER declared, ENABLE REPLICA TRIGGER replicated;
ALTER TABLE segid.journal_entries ENABLE ALWAYS TRIGGER declared;

-- Before 0.3.0 every role could draw from a gapless generator that had no usage_role.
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
