
-- Numbered columns, and the journal that answers for their numbers.

CREATE FUNCTION segid.attach(
    name text, tbl regclass, col name, scope_cols name[] = NULL, date_col name = NULL,
    when_col name = NULL, when_values text[] = NULL, at_commit boolean = false,
    supplied text = NULL, on_delete text = 'record', number_existing boolean = false,
    in_order boolean = false, OUT adopted bigint, OUT skipped bigint)
LANGUAGE c AS 'MODULE_PATHNAME', 'attach_wrapper';
COMMENT ON FUNCTION segid.attach IS 'has a generator number a column, and adopts the IDs in it';

CREATE FUNCTION segid.detach(tbl regclass, col name) RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'detach_wrapper';
COMMENT ON FUNCTION segid.detach IS 'stops numbering a column that was attached';

-- Users' triggers and dumps name the next two functions, so they keep their signatures.
CREATE FUNCTION segid.attached() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'attached_wrapper';
COMMENT ON FUNCTION segid.attached IS 'internal: the triggers that segid.attach makes';

CREATE FUNCTION segid.still_needs_number(VARIADIC fields "any") RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'still_needs_number_wrapper';
COMMENT ON FUNCTION segid.still_needs_number IS
    'internal: the condition of a trigger, which learns that a row of an attached table is stored';

CREATE FUNCTION segid.trigger_arguments(stored bytea) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(SELECT convert_from(decode(hex[1], 'hex'), getdatabaseencoding())
                 FROM regexp_matches(encode(stored, 'hex'), '((?:[^0].|0[^0])*)00', 'g') hex)
$$;
COMMENT ON FUNCTION segid.trigger_arguments IS 'internal: the arguments in pg_trigger.tgargs';

-- A whole set has four row triggers and, unless a partition has it from its parent, one for TRUNCATE.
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

CREATE FUNCTION segid.read_columns() RETURNS TABLE (name text, tbl regclass, col name, kind text)
LANGUAGE c AS 'MODULE_PATHNAME', 'read_columns_wrapper';
COMMENT ON FUNCTION segid.read_columns IS 'internal: the rows of segid.columns';

CREATE VIEW segid.columns AS
SELECT *, (SELECT options - '{generator, col}'::text[] FROM segid.trigger_sets(tbl)
           WHERE kind = 'attached' AND options->>'col' = col LIMIT 1) AS options
FROM segid.read_columns();
COMMENT ON VIEW segid.columns IS 'a row for each column that a generator numbers';

CREATE FUNCTION segid.audit(name text)
RETURNS TABLE (scope text, period date, first bigint, last bigint, finding text, note text)
LANGUAGE c AS 'MODULE_PATHNAME', 'audit_wrapper';
COMMENT ON FUNCTION segid.audit(text) IS 'all that is amiss in the columns of a generator, and why';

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

CREATE FUNCTION segid.void(name text, id text, reason text, scope text = NULL) RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'void_wrapper';
COMMENT ON FUNCTION segid.void(text, text, text, text) IS 'records why no row has a number';

CREATE FUNCTION segid.void(name text, id text, reason text, scope bigint) RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'void_wrapper';
COMMENT ON FUNCTION segid.void(text, text, text, bigint) IS
    'records why no row has a number, for a bigint scope';

CREATE FUNCTION segid.void(name text, id text, reason text, scope uuid) RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'void_wrapper';
COMMENT ON FUNCTION segid.void(text, text, text, uuid) IS
    'records why no row has a number, for a uuid scope';

-- The key is random, so that restored entries never collide with those that a migration made.
CREATE TABLE segid.journal_entries (
    id      uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    role    text NOT NULL,
    action  text NOT NULL,
    name    text COLLATE "C" NOT NULL,
    -- Tells the generator from an earlier or later one of the same name.
    nonce   bigint NOT NULL,
    scope   text COLLATE "C" NOT NULL DEFAULT '',
    period  date NOT NULL DEFAULT '-infinity',
    -- The ranges of numbers that it explains. One adoption can pass over millions.
    firsts  bigint[] NOT NULL DEFAULT '{}',
    lasts   bigint[] NOT NULL DEFAULT '{}',
    note    text NOT NULL,
    -- If it is about a series that has ended, how many had ended before that one.
    series  bigint,
    -- If a gapless counter has jumped, its last number before and after. If it was further on
    -- already, only the number that it was to pass.
    stood   bigint,
    reached bigint,
    -- The column whose IDs it adopted.
    col     text
) USING heap;
CREATE INDEX journal_entries_by_number
ON segid.journal_entries (name, action, scope, period, (firsts[1]));
COMMENT ON TABLE segid.journal_entries IS 'the rows of segid.journal';
SELECT pg_extension_config_dump('segid.journal_entries', '');

CREATE FUNCTION segid.require_journal_reader() RETURNS boolean
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'require_journal_reader_wrapper';
COMMENT ON FUNCTION segid.require_journal_reader IS
    'internal: an error unless the caller may read segid.journal';

CREATE FUNCTION segid.may_watch(name text) RETURNS boolean
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'may_watch_wrapper';
COMMENT ON FUNCTION segid.may_watch IS
    'internal: whether the caller may read the journal of this generator';

CREATE VIEW segid.journal WITH (security_barrier) AS
SELECT at, role, action, name, nullif(scope, '') AS scope, nullif(period, '-infinity') AS period,
       first, last, note
FROM segid.journal_entries LEFT JOIN unnest(firsts, lasts) AS numbers (first, last) ON true
WHERE segid.require_journal_reader() AND segid.may_watch(name);
COMMENT ON VIEW segid.journal IS 'who changed a generator or passed over a number, when and why';
