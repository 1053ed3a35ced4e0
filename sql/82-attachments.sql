
-- An attachment is its triggers. These two tables only remember what has been seen of them, so
-- that DDL which breaks one is noticed, and so are rows that came while it was not watching.

CREATE TABLE segid.attachments (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    -- The attached table, or one of its partitions.
    relid      oid NOT NULL,
    -- The first argument of the triggers.
    key        text NOT NULL,
    name       text COLLATE "C" NOT NULL,
    -- The table's name, by which a restore finds it.
    tbl        text NOT NULL,
    -- The table that a partition has the triggers from.
    parent     oid,
    numbered   smallint,
    -- The labels of enums that its scopes and its when_values can have.
    labels     text[],
    -- NULL if a restore has brought this row before the triggers.
    is_enabled boolean,
    -- The backend that has loaded such a row.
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
    -- One row's ID and scope, or NULL for the whole table.
    number     text,
    scope      text,
    -- Whether it is only because a restore has made the triggers, whose dump may know better.
    is_new     boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name, id)
) USING heap;
COMMENT ON TABLE segid.unread IS 'internal: the rows that a generator must read before its next draw';

-- A dump lists the tables whose IDs its counters are past. A restore takes any other for unread.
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

-- Any role may call this, since it finds nothing to do unless DDL has just changed the object.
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
