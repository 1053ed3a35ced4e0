
-- Snowflakes and UUIDs.

CREATE FUNCTION @extschema@.snowflake_id()
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_id_wrapper';
COMMENT ON FUNCTION @extschema@.snowflake_id() IS 'draws a time-ordered bigint';

CREATE FUNCTION @extschema@.snowflake_id(layout text)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_id_in_wrapper';
COMMENT ON FUNCTION @extschema@.snowflake_id(text) IS
    'draws a time-ordered bigint in the given layout';

CREATE FUNCTION segid.uuidv7()
RETURNS uuid LANGUAGE c AS 'MODULE_PATHNAME', 'uuidv7_wrapper';
COMMENT ON FUNCTION segid.uuidv7() IS 'draws a time-ordered UUID (RFC 9562, version 7)';

CREATE FUNCTION segid.uuid_time(id uuid)
RETURNS timestamptz LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'uuid_time_wrapper';
COMMENT ON FUNCTION segid.uuid_time(uuid) IS
    'the instant that a version 7 UUID shows; NULL for any other UUID';

CREATE FUNCTION segid.uuid_min(at timestamptz)
RETURNS uuid LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'uuid_min_wrapper';
COMMENT ON FUNCTION segid.uuid_min(timestamptz) IS 'the lowest version 7 UUID of an instant';

CREATE FUNCTION segid.ulid()
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'ulid_wrapper';
COMMENT ON FUNCTION segid.ulid() IS 'draws a version 7 UUID, spelled as a ULID';

CREATE FUNCTION segid.typeid(prefix text)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'typeid_wrapper';
COMMENT ON FUNCTION segid.typeid(text) IS 'draws a version 7 UUID, spelled as a TypeID';

CREATE FUNCTION segid.to_ulid(id uuid)
RETURNS text LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'to_ulid_wrapper';
COMMENT ON FUNCTION segid.to_ulid(uuid) IS 'a UUID, spelled as a ULID';

CREATE FUNCTION segid.to_typeid(prefix text, id uuid)
RETURNS text LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'to_typeid_wrapper';
COMMENT ON FUNCTION segid.to_typeid(text, uuid) IS 'a UUID, spelled as a TypeID';

CREATE FUNCTION segid.to_uuid(id text)
RETURNS uuid LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'to_uuid_wrapper';
COMMENT ON FUNCTION segid.to_uuid(text) IS 'the UUID that a ULID or a TypeID spells';

CREATE FUNCTION segid.snowflake_time(id bigint, layout text = 'twitter')
RETURNS timestamptz LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'snowflake_time_wrapper';
COMMENT ON FUNCTION segid.snowflake_time(bigint, text) IS 'the instant that a snowflake shows';

CREATE FUNCTION segid.snowflake_parts(
    id bigint, layout text = 'twitter', OUT issued_at timestamptz, OUT node bigint,
    OUT counter bigint)
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_parts_wrapper';
COMMENT ON FUNCTION segid.snowflake_parts(bigint, text) IS
    'the instant, node and counter of a snowflake';

CREATE FUNCTION segid.snowflake_min(at timestamptz, layout text = 'twitter')
RETURNS bigint LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'snowflake_min_wrapper';
COMMENT ON FUNCTION segid.snowflake_min(timestamptz, text) IS 'the lowest snowflake of an instant';

CREATE FUNCTION segid.reset_clock()
RETURNS boolean LANGUAGE c AS 'MODULE_PATHNAME', 'reset_clock_wrapper';
COMMENT ON FUNCTION segid.reset_clock() IS
    'brings IDs back to the clock after it was wrongly far ahead (superuser only)';
