-- A database as a user of 0.1.0 has it. The roles clerk and loader exist already.
-- Only the earlier releases run this, to write their fixtures.
SELECT segid.create_generator('plain', '{seq}', start => 1000, step => 100);
SELECT segid.create_generator('cached', 'K{seq}', cache => 20);
SELECT segid.create_generator('lapping', '{yyyyMMddHHmmssSSS}{node:2}{seq:2}', start => 95);
SELECT segid.create_generator('day', 'D{YYYYMMDD}-{seq:4}', reset => 'day', time_zone => 'Asia/Tokyo');
SELECT segid.create_generator('week', 'W{IYYY}{IW}-{seq:4}', reset => 'week');
SELECT segid.create_generator('month', 'M{YY}{MM}-{seq:4}', reset => 'month', time_zone => 'CET');
SELECT segid.create_generator('quarter', 'Q{YYYY}{Q}-{seq:4}', reset => 'quarter');
SELECT segid.create_generator('year', 'Y{YYYY}-{seq:2}', reset => 'year', max_length => 12);
SELECT segid.create_generator('fiscal', 'F{FY}/{FY_END:2}-{seq:4}', reset => 'fiscal_year',
                              fiscal_start_month => 4);
SELECT segid.create_generator('branch', '{name}:{scope}/{seq:6}');
SELECT segid.create_generator('unshown_scope', 'U{seq}', scoped => true);
SELECT segid.create_generator('coupon', 'C{seq:4}', scramble => true);
SELECT segid.create_generator('ticket', 'T{scope}-{YYYY}-{seq:4}', reset => 'year', scramble => true);
SELECT segid.create_generator('invoice', 'INV-{scope}-{YYYY}-{seq:5}', reset => 'year', gapless => true);
SELECT segid.create_generator('luhn', '7{seq:6}{luhn}');
SELECT segid.create_generator('gs1', '400638{seq:6}{gs1}');
SELECT segid.create_generator('mod97', 'R{seq:6}{mod97}');
SELECT segid.create_generator('renamed', 'OLD-{seq:4}');
SELECT segid.create_generator('restricted', 'X{seq:5}', overflow => 'error', usage_role => 'clerk');

CREATE TABLE orders (
    batch         int NOT NULL,
    site          text DEFAULT 'north',
    ordered_on    date DEFAULT '2030-02-03',
    twitter       bigint PRIMARY KEY DEFAULT snowflake_id(),
    js            bigint UNIQUE DEFAULT snowflake_id('js'),
    sonyflake     bigint UNIQUE DEFAULT snowflake_id('sonyflake'),
    own_epoch     bigint UNIQUE DEFAULT snowflake_id('twitter@2015-01-01'),
    uuid          uuid UNIQUE DEFAULT segid.uuidv7(),
    -- Each of these columns is named after its generator.
    "BL"          text UNIQUE DEFAULT next_business_id('BL'),
    plain         bigint UNIQUE DEFAULT segid.next_id('plain'),
    cached        text UNIQUE DEFAULT next_business_id('cached'),
    lapping       text UNIQUE DEFAULT next_business_id('lapping'),
    day           text UNIQUE DEFAULT next_business_id('day'),
    week          text UNIQUE DEFAULT next_business_id('week'),
    month         text UNIQUE DEFAULT next_business_id('month'),
    quarter       text UNIQUE DEFAULT next_business_id('quarter'),
    year          text UNIQUE DEFAULT next_business_id('year', on_date => '2029-12-31'),
    fiscal        text UNIQUE DEFAULT next_business_id('fiscal'),
    branch        text UNIQUE DEFAULT next_business_id('branch', 42),
    unshown_scope text UNIQUE DEFAULT next_business_id(
                      'unshown_scope', '00000000-0000-0000-0000-000000000007'::uuid),
    coupon        text UNIQUE DEFAULT next_business_id('coupon'),
    ticket        text UNIQUE DEFAULT next_business_id('ticket', 'é'),
    invoice       text UNIQUE NOT NULL,
    luhn          bigint UNIQUE DEFAULT segid.next_id('luhn'),
    gs1           text UNIQUE DEFAULT next_business_id('gs1') CHECK (segid.is_valid('gs1', gs1)),
    mod97         text UNIQUE DEFAULT next_business_id('mod97'),
    renamed       text UNIQUE DEFAULT next_business_id('renamed'),
    restricted    text UNIQUE DEFAULT next_business_id('restricted'),
    created_at    timestamptz GENERATED ALWAYS AS (segid.snowflake_time(twitter)) STORED,
    CHECK (twitter >= segid.snowflake_min('2020-01-01 00:00+00'))
);
CREATE TRIGGER number BEFORE INSERT ON orders
FOR EACH ROW EXECUTE FUNCTION segid.assign('invoice', 'invoice', 'site', 'ordered_on');
CREATE INDEX ON orders (((segid.snowflake_parts(js, 'js')).issued_at));

CREATE VIEW readings AS
SELECT batch, name, id, parsed.*
FROM orders, jsonb_each_text(to_jsonb(orders)) AS ids (name, id)
     JOIN segid.generators USING (name), segid.parse(name, id) AS parsed;
CREATE VIEW missing_invoices AS SELECT * FROM segid.gaps('invoice', 'orders', 'invoice');
CREATE VIEW counters AS SELECT * FROM segid.status;

GRANT INSERT ON orders TO clerk, loader;
GRANT SELECT, UPDATE ON segid.segments TO loader;
GRANT SELECT (name, format) ON segid.generators TO clerk;
GRANT SELECT ON SEQUENCE segid.snowflake_horizon, segid.stamp_horizon TO loader;
GRANT SELECT, INSERT ON segid.hub_requests TO loader;
REVOKE EXECUTE ON FUNCTION segid.reserve(text, bigint, text) FROM PUBLIC;
GRANT EXECUTE ON FUNCTION segid.reserve(text, bigint, text) TO loader;

-- This counter outgrows its padding.
SELECT segid.advance('year', 95, on_date => '2029-12-31');
INSERT INTO orders SELECT 0 FROM generate_series(1, 5);
SELECT segid.alter_generator('renamed', 'NEW-{seq:6}');
INSERT INTO orders SELECT 0 FROM generate_series(1, 5);

-- The upsert leaves a gap.
SELECT segid.create_generator('slip', 'S-{seq}', gapless => true);
CREATE TABLE slips (key int PRIMARY KEY, no text DEFAULT next_business_id('slip'));
INSERT INTO slips VALUES (1), (1), (2) ON CONFLICT DO NOTHING;
