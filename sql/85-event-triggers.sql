
-- Following users' DDL. These are PL/pgSQL, so DDL that does not concern segid never loads the
-- library, and no library of another version can stand in the way of an update or a drop.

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

CREATE EVENT TRIGGER segid_ddl ON ddl_command_end EXECUTE FUNCTION segid.after_ddl();
CREATE EVENT TRIGGER segid_drop ON sql_drop EXECUTE FUNCTION segid.after_drop();
ALTER EVENT TRIGGER segid_ddl ENABLE ALWAYS;
ALTER EVENT TRIGGER segid_drop ENABLE ALWAYS;
