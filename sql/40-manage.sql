
-- Managing generators. NULL takes the default of an option, or leaves it as it is.

CREATE FUNCTION segid.create_generator(
    name text, format text = NULL, reset text = NULL, time_zone text = NULL, start bigint = NULL,
    overflow text = NULL, max_length bigint = NULL, step bigint = NULL, cache bigint = NULL,
    scoped boolean = NULL, gapless boolean = NULL, scramble boolean = NULL, usage_role text = NULL,
    fiscal_start_month bigint = NULL, if_not_exists boolean = false, max_value bigint = NULL,
    day_starts time = NULL, fiscal_start_day bigint = NULL, allow_repeats boolean = NULL,
    manage_role text = NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'create_generator_wrapper';
COMMENT ON FUNCTION segid.create_generator IS 'defines a generator and returns a sample ID';

CREATE FUNCTION segid.alter_generator(
    name text, format text = NULL, reset text = NULL, time_zone text = NULL, start bigint = NULL,
    overflow text = NULL, max_length bigint = NULL, step bigint = NULL, cache bigint = NULL,
    scoped boolean = NULL, gapless boolean = NULL, scramble boolean = NULL, usage_role text = NULL,
    fiscal_start_month bigint = NULL, max_value bigint = NULL, day_starts time = NULL,
    fiscal_start_day bigint = NULL, allow_repeats boolean = NULL, manage_role text = NULL,
    restart boolean = false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'alter_generator_wrapper';
COMMENT ON FUNCTION segid.alter_generator IS
    'changes a generator, unless that could repeat an ID, and returns a sample ID';

CREATE FUNCTION segid.drop_generator(name text, if_exists boolean = false, force boolean = false)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'drop_generator_wrapper';
COMMENT ON FUNCTION segid.drop_generator IS 'removes a generator and its counters';

CREATE FUNCTION segid.forget_rolled_back(name text)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'forget_rolled_back_wrapper';
COMMENT ON FUNCTION segid.forget_rolled_back IS
    'lets a generator issue again the IDs that transactions which were rolled back have drawn';

CREATE FUNCTION segid.drop_counter(name text, scope text = NULL, on_date date = NULL)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'drop_counter_wrapper';
COMMENT ON FUNCTION segid.drop_counter(text, text, date) IS
    'removes one counter, which then starts afresh';

CREATE FUNCTION segid.drop_counter(name text, scope bigint, on_date date = NULL)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'drop_counter_wrapper';
COMMENT ON FUNCTION segid.drop_counter(text, bigint, date) IS
    'removes one counter, which then starts afresh, for a bigint scope';

CREATE FUNCTION segid.drop_counter(name text, scope uuid, on_date date = NULL)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'drop_counter_wrapper';
COMMENT ON FUNCTION segid.drop_counter(text, uuid, date) IS
    'removes one counter, which then starts afresh, for a uuid scope';

CREATE FUNCTION segid.advance(name text, past bigint, scope text = NULL, on_date date = NULL)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'advance_wrapper';
COMMENT ON FUNCTION segid.advance(text, bigint, text, date) IS
    'makes every later value of a counter exceed past';

CREATE FUNCTION segid.advance(name text, past bigint, scope bigint, on_date date = NULL)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'advance_wrapper';
COMMENT ON FUNCTION segid.advance(text, bigint, bigint, date) IS
    'makes every later value of a counter exceed past, for a bigint scope';

CREATE FUNCTION segid.advance(name text, past bigint, scope uuid, on_date date = NULL)
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'advance_wrapper';
COMMENT ON FUNCTION segid.advance(text, bigint, uuid, date) IS
    'makes every later value of a counter exceed past, for a uuid scope';

CREATE FUNCTION segid.rewind(name text, scope text = NULL, on_date date = NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'rewind_wrapper';
COMMENT ON FUNCTION segid.rewind(text, text, date) IS
    'undoes the latest jump of a gapless counter';

CREATE FUNCTION segid.rewind(name text, scope bigint, on_date date = NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'rewind_wrapper';
COMMENT ON FUNCTION segid.rewind(text, bigint, date) IS
    'undoes the latest jump of a gapless counter, for a bigint scope';

CREATE FUNCTION segid.rewind(name text, scope uuid, on_date date = NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'rewind_wrapper';
COMMENT ON FUNCTION segid.rewind(text, uuid, date) IS
    'undoes the latest jump of a gapless counter, for a uuid scope';

CREATE FUNCTION segid.adopt(
    name text, tbl regclass, col name, scope_col name = NULL, OUT adopted bigint,
    OUT skipped bigint)
LANGUAGE c AS 'MODULE_PATHNAME', 'adopt_wrapper';
COMMENT ON FUNCTION segid.adopt(text, regclass, name, name) IS
    'advances each counter past the IDs already in a column';
