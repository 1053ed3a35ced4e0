-- Calls each function of 0.1.0 with its full argument list, but for those that need a hub.
-- The output depends on neither the clock nor chance.
\set id '''00000000-0000-0000-0000-000000000007''::uuid'

SELECT segid.create_generator('n', '{seq}', 'never', 'UTC', 5, 'widen', 18, 10, 1, true, false, false,
                              'postgres', 1, false);
SELECT segid.create_generator('n', 'ignored{seq}', if_not_exists => true);
SELECT segid.create_generator('g', 'G{scope}-{YYYY}-{seq:3}', 'year', gapless => true) LIKE 'G1-%-001';
SELECT segid.alter_generator('n', '{seq}', 'never', 'Asia/Tokyo', 7, 'widen', 19, 20, 1, true, false,
                             false, '', 1);

SELECT next_business_id('n', 'a', NULL), next_business_id('n', 1, NULL), next_business_id('n', :id, NULL);
SELECT segid.next_id('n', 'a', NULL), segid.next_id('n', 1, NULL), segid.next_id('n', :id, NULL);
SELECT segid.advance('n', 5000, 'a', NULL), segid.advance('n', 6000, 1, NULL),
       segid.advance('n', 7000, :id, NULL);
SELECT segid.next_id('n', 'a'), segid.next_id('n', 1), segid.next_id('n', :id);
SELECT segid.drop_counter('n', 'a', NULL), segid.drop_counter('n', 1, NULL),
       segid.drop_counter('n', :id, NULL);
SELECT segid.reserve('n', 3, 'b'), segid.reserve('n', 4, 2),
       segid.reserve('n', 5, '00000000-0000-0000-0000-000000000008'::uuid);
SELECT segid.is_valid('BL', next_business_id('BL')) IS NOT FALSE;

CREATE TABLE t (no text, site text DEFAULT 'x', day date DEFAULT '2020-05-06');
INSERT INTO t VALUES ('Gx-2020-004'), ('junk');
SELECT segid.adopt('g', 't', 'no', 'site');
CREATE TRIGGER number BEFORE INSERT ON t
FOR EACH ROW EXECUTE FUNCTION segid.assign('no', 'g', 'site', 'day');
INSERT INTO t DEFAULT VALUES RETURNING no;
SELECT * FROM segid.gaps('g', 't', 'no', 'site');
SELECT segid.parse('g', 'gx-2020-005'), segid.is_valid('g', 'Gx-2020-005'), segid.is_valid('g', 'junk');
SELECT name, scope, period, next_value, reserved_through FROM segid.status WHERE name = 'g';

SELECT (segid.snowflake_parts(snowflake_id())).node, snowflake_id('js') < 2 ^ 53,
       substr(segid.uuidv7()::text, 15, 1);
SELECT segid.snowflake_time(175928847299117063, 'twitter@2015-01-01'),
       segid.snowflake_parts(175928847299117063, 'sonyflake'),
       segid.snowflake_min('2027-01-01', 'js');
SELECT segid.reset_clock(), segid.release_node(9), segid.leave_hub(false);

-- The internal functions behind a data-only restore and logical replication.
CREATE TABLE saved AS SELECT * FROM segid.generators WHERE name = 'n';
INSERT INTO segid.generators SELECT * FROM saved;
INSERT INTO segid.segments (name, scope, max_id, created_at) VALUES ('n', 'b', 9000, '2020-01-01');
SELECT segid.next_id('n', 'b');
SET session_replication_role = replica;
UPDATE segid.segments SET max_id = 20000, updated_at = '2020-01-01' WHERE (name, scope) = ('n', 'b');
INSERT INTO segid.horizons VALUES ('snowflake_horizon', 1);
RESET session_replication_role;
SELECT segid.next_id('n', 'b');

SELECT segid.drop_generator('n', false), segid.drop_generator('n', true);
