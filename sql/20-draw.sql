
-- Drawing from generators. Like nextval, these are VOLATILE and PARALLEL UNSAFE.

CREATE FUNCTION @extschema@.next_business_id(name text, scope text = NULL, on_date date = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'next_business_id_wrapper';
COMMENT ON FUNCTION @extschema@.next_business_id(text, text, date) IS
    'draws the next ID of a generator';

CREATE FUNCTION @extschema@.next_business_id(name text, scope bigint, on_date date = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'next_business_id_wrapper';
COMMENT ON FUNCTION @extschema@.next_business_id(text, bigint, date) IS
    'draws the next ID of a generator, for a bigint scope';

CREATE FUNCTION @extschema@.next_business_id(name text, scope uuid, on_date date = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'next_business_id_wrapper';
COMMENT ON FUNCTION @extschema@.next_business_id(text, uuid, date) IS
    'draws the next ID of a generator, for a uuid scope';

CREATE FUNCTION segid.next_id(name text, scope text = NULL, on_date date = NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'next_id_wrapper';
COMMENT ON FUNCTION segid.next_id(text, text, date) IS
    'draws the next ID of an all-digit generator, as a number';

CREATE FUNCTION segid.next_id(name text, scope bigint, on_date date = NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'next_id_wrapper';
COMMENT ON FUNCTION segid.next_id(text, bigint, date) IS
    'draws the next ID of an all-digit generator, as a number, for a bigint scope';

CREATE FUNCTION segid.next_id(name text, scope uuid, on_date date = NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'next_id_wrapper';
COMMENT ON FUNCTION segid.next_id(text, uuid, date) IS
    'draws the next ID of an all-digit generator, as a number, for a uuid scope';

-- It returns a set of one row. PostgreSQL would call any other function once for each column of
-- (segid.reserve(...)).*, and the range would take in what others drew in between.
CREATE FUNCTION segid.reserve(
    name text, count bigint, scope text = NULL, OUT first bigint, OUT last bigint)
RETURNS SETOF record LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'reserve_wrapper';
COMMENT ON FUNCTION segid.reserve(text, bigint, text) IS
    'draws consecutive values of a plain generator';

CREATE FUNCTION segid.reserve(
    name text, count bigint, scope bigint, OUT first bigint, OUT last bigint)
RETURNS SETOF record LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'reserve_wrapper';
COMMENT ON FUNCTION segid.reserve(text, bigint, bigint) IS
    'draws consecutive values of a plain generator, for a bigint scope';

CREATE FUNCTION segid.reserve(
    name text, count bigint, scope uuid, OUT first bigint, OUT last bigint)
RETURNS SETOF record LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'reserve_wrapper';
COMMENT ON FUNCTION segid.reserve(text, bigint, uuid) IS
    'draws consecutive values of a plain generator, for a uuid scope';

CREATE FUNCTION segid.assign()
RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME', 'assign_wrapper';
COMMENT ON FUNCTION segid.assign() IS
    'trigger (column, generator [, scope_column [, date_column]]): fills an empty column';
