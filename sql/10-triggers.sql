
-- Triggers on the catalog. They are enabled ALWAYS or for REPLICA, since no other kind fires
-- under logical replication. Those for REPLICA are named replicated, as after_ddl expects.

CREATE FUNCTION segid.invalidate() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'invalidate_wrapper';
COMMENT ON FUNCTION segid.invalidate IS 'internal: makes every backend read the catalog again';

DO $$
DECLARE
    relation text;
BEGIN
    FOREACH relation IN ARRAY '{generators, members, membership}'::text[] LOOP
        EXECUTE format(
            'CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON segid.%1$I
                 FOR EACH ROW EXECUTE FUNCTION segid.invalidate();
             CREATE TRIGGER emptied AFTER TRUNCATE ON segid.%1$I
                 EXECUTE FUNCTION segid.invalidate();
             ALTER TABLE segid.%1$I ENABLE ALWAYS TRIGGER changed, ENABLE ALWAYS TRIGGER emptied',
            relation);
    END LOOP;
END $$;

CREATE FUNCTION segid.discard_buffers(name text) RETURNS boolean
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'discard_buffers_wrapper';
COMMENT ON FUNCTION segid.discard_buffers IS
    'internal: gives up the values of a generator that wait in shared memory';

CREATE FUNCTION segid.skip_values(name text, scope text, period date, past bigint) RETURNS boolean
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'skip_values_wrapper';
COMMENT ON FUNCTION segid.skip_values IS
    'internal: gives up the values of a counter, through past, that wait in shared memory';

-- Migrations often define generators, and draw from them, before a data-only restore or an
-- initial sync brings the real rows. Those were created in another transaction, which is how the
-- WHEN clauses know them.
CREATE FUNCTION segid.merge_incoming() RETURNS trigger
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

CREATE TRIGGER incoming BEFORE INSERT ON segid.generators
FOR EACH ROW WHEN (NEW.created_at <> now()) EXECUTE FUNCTION segid.merge_incoming();
ALTER TABLE segid.generators ENABLE ALWAYS TRIGGER incoming;

CREATE TRIGGER incoming BEFORE INSERT ON segid.segments
FOR EACH ROW WHEN (NEW.created_at <> now()) EXECUTE FUNCTION segid.merge_incoming();
ALTER TABLE segid.segments ENABLE ALWAYS TRIGGER incoming;

CREATE TRIGGER incoming BEFORE INSERT ON segid.reservations
FOR EACH ROW WHEN (NEW.created_at <> now()) EXECUTE FUNCTION segid.merge_incoming();
ALTER TABLE segid.reservations ENABLE ALWAYS TRIGGER incoming;

-- A subscriber that has drawn, if only in a test, holds values that its publisher goes on to issue.
CREATE FUNCTION segid.follow_counter() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM segid.skip_values(NEW.name, NEW.scope, NEW.period, NEW.max_id);
    -- A gapless counter gives back a number that its transaction turned out not to use.
    IF NEW.step >= 0 OR OLD.max_id <> NEW.max_id - NEW.step THEN
        NEW.max_id := greatest(NEW.max_id, OLD.max_id);
    END IF;
    RETURN NEW;
END $$;
COMMENT ON FUNCTION segid.follow_counter IS
    'internal: on a subscriber, moves a counter past the publisher''s';

CREATE TRIGGER replicated BEFORE UPDATE ON segid.segments
FOR EACH ROW WHEN (NEW.updated_at <> now()) EXECUTE FUNCTION segid.follow_counter();
ALTER TABLE segid.segments ENABLE REPLICA TRIGGER replicated;

CREATE FUNCTION segid.raise_horizons(reached bigint, only_name text = NULL) RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'raise_horizons_wrapper';
COMMENT ON FUNCTION segid.raise_horizons IS
    'internal: raises the horizon sequences to what another server reached; returns the highest';

CREATE FUNCTION segid.follow_horizon() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        DELETE FROM segid.horizons WHERE name = NEW.name;
    END IF;
    PERFORM segid.raise_horizons(NEW.reached, NEW.name);
    RETURN NEW;
END $$;
COMMENT ON FUNCTION segid.follow_horizon IS
    'internal: on a subscriber, raises a horizon to the publisher''s';

CREATE TRIGGER replicated BEFORE INSERT OR UPDATE ON segid.horizons
FOR EACH ROW EXECUTE FUNCTION segid.follow_horizon();
ALTER TABLE segid.horizons ENABLE REPLICA TRIGGER replicated;
