
-- Reading IDs and counters.

CREATE FUNCTION segid.parse(
    name text, id text, OUT scope text, OUT issued_at timestamptz, OUT node bigint,
    OUT counter bigint)
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'parse_wrapper';
COMMENT ON FUNCTION segid.parse(text, text) IS 'takes an ID apart';

CREATE FUNCTION segid.is_valid(name text, id text)
RETURNS boolean LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'is_valid_wrapper';
COMMENT ON FUNCTION segid.is_valid(text, text) IS
    'whether an ID fits a generator''s format';

CREATE FUNCTION segid.peek(name text, scope text = NULL, on_date date = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'peek_wrapper';
COMMENT ON FUNCTION segid.peek(text, text, date) IS
    'the ID that a draw would give now';

CREATE FUNCTION segid.peek(name text, scope bigint, on_date date = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'peek_wrapper';
COMMENT ON FUNCTION segid.peek(text, bigint, date) IS
    'the ID that a draw would give now, for a bigint scope';

CREATE FUNCTION segid.peek(name text, scope uuid, on_date date = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'peek_wrapper';
COMMENT ON FUNCTION segid.peek(text, uuid, date) IS
    'the ID that a draw would give now, for a uuid scope';

CREATE FUNCTION segid.parse(
    name text, id text, scope text, OUT scope text, OUT issued_at timestamptz, OUT node bigint,
    OUT counter bigint)
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'parse_wrapper';
COMMENT ON FUNCTION segid.parse(text, text, text) IS
    'takes an ID of one scope apart';

CREATE FUNCTION segid.parse(
    name text, id text, scope bigint, OUT scope text, OUT issued_at timestamptz, OUT node bigint,
    OUT counter bigint)
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'parse_wrapper';
COMMENT ON FUNCTION segid.parse(text, text, bigint) IS
    'takes an ID of one scope apart, for a bigint scope';

CREATE FUNCTION segid.parse(
    name text, id text, scope uuid, OUT scope text, OUT issued_at timestamptz, OUT node bigint,
    OUT counter bigint)
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'parse_wrapper';
COMMENT ON FUNCTION segid.parse(text, text, uuid) IS
    'takes an ID of one scope apart, for a uuid scope';

CREATE FUNCTION segid.is_valid(name text, id text, scope text)
RETURNS boolean LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'is_valid_wrapper';
COMMENT ON FUNCTION segid.is_valid(text, text, text) IS
    'whether an ID fits the format of one scope';

CREATE FUNCTION segid.is_valid(name text, id text, scope bigint)
RETURNS boolean LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'is_valid_wrapper';
COMMENT ON FUNCTION segid.is_valid(text, text, bigint) IS
    'whether an ID fits the format of one scope, for a bigint scope';

CREATE FUNCTION segid.is_valid(name text, id text, scope uuid)
RETURNS boolean LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'is_valid_wrapper';
COMMENT ON FUNCTION segid.is_valid(text, text, uuid) IS
    'whether an ID fits the format of one scope, for a uuid scope';

CREATE FUNCTION segid.gaps(name text, tbl regclass, col name, scope_col name = NULL)
RETURNS TABLE (scope text, period date, first bigint, last bigint) LANGUAGE c
AS 'MODULE_PATHNAME', 'gaps_wrapper';
COMMENT ON FUNCTION segid.gaps(text, regclass, name, name) IS
    'the ranges of counter values that are missing from a column';

CREATE FUNCTION segid.status_names() RETURNS TABLE (name text) LANGUAGE c
AS 'MODULE_PATHNAME', 'status_names_wrapper';
COMMENT ON FUNCTION segid.status_names IS 'internal: the generators that segid.status lists';

CREATE FUNCTION segid.read_status(only_name text = NULL)
RETURNS TABLE (name text, scope text, period date, next_value bigint, reserved_through bigint,
               pct_used double precision, refills bigint, waits bigint, drift interval) LANGUAGE c
AS 'MODULE_PATHNAME', 'read_status_wrapper';
COMMENT ON FUNCTION segid.read_status(text) IS 'internal: the rows of segid.status';

-- The name comes from the first function, so a condition on it keeps the second from being called.
CREATE VIEW segid.status AS
SELECT n.name, scope, period, next_value, reserved_through, pct_used, refills, waits, drift
FROM segid.status_names() n, segid.read_status(n.name) s;
COMMENT ON VIEW segid.status IS 'a row for each counter: where it stands and how it is refilled';
