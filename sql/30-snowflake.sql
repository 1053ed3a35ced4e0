
-- Snowflakes and UUIDs.

CREATE FUNCTION @extschema@.snowflake_id()
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'segid_snowflake_id';
COMMENT ON FUNCTION @extschema@.snowflake_id() IS 'draws a time-ordered bigint';

CREATE FUNCTION @extschema@.snowflake_id(layout text)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'segid_snowflake_id_in';
COMMENT ON FUNCTION @extschema@.snowflake_id(text) IS
    'draws a time-ordered bigint in the given layout';

CREATE FUNCTION segid.uuidv7()
RETURNS uuid LANGUAGE c AS 'MODULE_PATHNAME', 'segid_uuidv7';
COMMENT ON FUNCTION segid.uuidv7() IS 'draws a time-ordered UUID (RFC 9562, version 7)';

CREATE FUNCTION segid.snowflake_time(id bigint, layout text = 'twitter')
RETURNS timestamptz LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'segid_snowflake_time';
COMMENT ON FUNCTION segid.snowflake_time(bigint, text) IS 'the instant that a snowflake shows';

CREATE FUNCTION segid.snowflake_parts(
    id bigint, layout text = 'twitter', OUT issued_at timestamptz, OUT node bigint,
    OUT counter bigint)
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'segid_snowflake_parts';
COMMENT ON FUNCTION segid.snowflake_parts(bigint, text) IS
    'the instant, node and counter of a snowflake';

CREATE FUNCTION segid.snowflake_min(at timestamptz, layout text = 'twitter')
RETURNS bigint LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'segid_snowflake_min';
COMMENT ON FUNCTION segid.snowflake_min(timestamptz, text) IS 'the lowest snowflake of an instant';

CREATE FUNCTION segid.reset_clock()
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'segid_reset_clock';
COMMENT ON FUNCTION segid.reset_clock() IS
    'brings IDs back to the clock after it was wrongly far ahead (superuser only)';
