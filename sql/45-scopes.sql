
-- Scopes with settings of their own, and copies of definitions.

CREATE TABLE segid.scopes (
    name               text COLLATE "C",
    scope              text COLLATE "C",
    -- That of its generator. A row with another one counts for nothing.
    nonce              bigint,
    -- Each of these is NULL where the scope takes it from its generator.
    format             text,
    reset              text,
    time_zone          text,
    start              bigint,
    max_value          bigint,
    fiscal_start_month bigint,
    -- These two replace the generator's.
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

-- Users' migrations name this function, so it keeps its signature.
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
