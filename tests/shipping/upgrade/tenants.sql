-- What a user of 0.2.0 can have besides orders.sql.
-- Only the earlier releases run this, to write their fixtures.

-- Pictures, check schemes, date fields and options.
SELECT segid.create_generator('plate', '{seq:@@-###}', start => 997);
SELECT segid.create_generator('voucher', '{seq:????-????}', scramble => true);
SELECT segid.create_generator('base36', '{seq:***}{check:mod37_36}', start => 33);
SELECT segid.create_generator('rf', 'RF{check:rf}{seq:7}');
SELECT segid.create_generator('iban', 'GB{check:iban}WEST123456{seq:8}');
SELECT segid.create_generator('container', 'CSQU{seq:6}{check:iso6346}');
SELECT segid.create_generator('gtin', '(01){check_from}04006381{seq:5}{gs1}');
SELECT segid.create_generator('thai', '{YYYY+543}/{RM}/{MON}/{DDD}-{seq:4}', reset => 'day',
                              day_starts => '04:00');
SELECT segid.create_generator('tax', '{FY}Q{FQ}-{seq:4}', reset => 'fiscal_year',
                              fiscal_start_month => 4, fiscal_start_day => 6);
SELECT segid.create_generator('range', 'G{seq}', start => 500, max_value => 99999, manage_role => 'clerk');
SELECT segid.create_generator('queue', 'N{seq:3}', reset => 'day', allow_repeats => true);
SELECT segid.create_generator('ended', 'A-{seq:4}');
SELECT segid.create_generator('longer', 'L{YYYYMM}-{seq:4}', reset => 'month');

-- Scopes with settings of their own.
SELECT segid.create_generator('quote', 'Q-{seq:4}', scoped => true);
SELECT segid.alter_scope('quote', 'acme', 'ACME/{YYYY}/{seq:3}', reset => 'year', start => 100,
                         time_zone => 'Asia/Tokyo', max_value => 9000);
SELECT segid.alter_scope('quote', 'globex', 'GX-{seq:4}');

CREATE TABLE series (name text, scope text DEFAULT '');
INSERT INTO series (name) SELECT unnest(
    '{plate, voucher, base36, rf, iban, container, gtin, thai, tax, range, queue, ended, longer}'::text[]);
INSERT INTO series SELECT 'quote', unnest('{acme, globex, initech}'::text[]);

CREATE TABLE codes (
    batch  int NOT NULL,
    name   text,
    scope  text,
    id     text,
    ulid   text UNIQUE DEFAULT segid.ulid(),
    typeid text UNIQUE DEFAULT segid.typeid('code'),
    PRIMARY KEY (name, scope, id),
    CHECK (segid.is_valid(name, id, scope))
);
CREATE INDEX ON codes (segid.uuid_time(segid.to_uuid(ulid)));
CREATE VIEW code_readings AS
SELECT batch, name, c.scope, id, p.issued_at, p.counter,
       segid.to_typeid('code', segid.to_uuid(ulid)), segid.to_ulid(segid.to_uuid(typeid))
FROM codes c, segid.parse(name, id, c.scope) p;
CREATE VIEW previews AS SELECT name, scope, segid.peek(name, scope) FROM series;

INSERT INTO codes SELECT 0, name, scope, next_business_id(name, scope) FROM series, generate_series(1, 2);
-- These end a series, or a reset.
SELECT segid.alter_generator('ended', 'B/{seq:5}', restart => true);
SELECT segid.alter_generator('longer', reset => 'year');
SELECT segid.alter_scope('quote', 'globex', 'G{seq:5}', restart => true);
INSERT INTO codes SELECT 0, name, scope, next_business_id(name, scope) FROM series, generate_series(1, 2);

-- A generator that has run out.
SELECT segid.create_generator('full', 'F{seq}', max_value => 2);
SELECT next_business_id('full'), next_business_id('full');

-- An attached column with scopes, dates and drafts, whose numbers the journal explains.
SELECT segid.create_generator('bill', 'B-{YYYY}-{seq:4}', reset => 'year', gapless => true, scoped => true);
SELECT segid.alter_scope('bill', 8, 'EIGHT/{YY}/{seq:3}');
CREATE TABLE bills (
    tenant    int NOT NULL,
    issued_on date NOT NULL DEFAULT '2030-02-03',
    status    text DEFAULT 'sent',
    no        text,
    UNIQUE (tenant, no)
);
INSERT INTO bills (tenant, no) VALUES (7, 'B-2030-0002'), (7, 'on paper');
SELECT segid.attach('bill', 'bills', 'no', scope_cols => '{tenant}', date_col => 'issued_on',
                    when_col => 'status', when_values => '{sent, paid}');
INSERT INTO bills (tenant) VALUES (7), (7), (7), (8), (8);
INSERT INTO bills (tenant, status) VALUES (8, 'draft');
DELETE FROM bills WHERE no = 'B-2030-0004';
SELECT next_business_id('bill', 7, '2030-02-03');
SELECT segid.void('bill', 'B-2030-0006', 'spoiled', 7);
INSERT INTO bills (tenant, no) VALUES (7, 'B-2030-0009');
SELECT segid.advance('bill', 12, 7, '2030-02-03');
INSERT INTO bills (tenant) VALUES (7);
CREATE VIEW findings AS SELECT scope, period, first, last, finding FROM segid.audit('bill');

-- One that is numbered at the commit.
SELECT segid.create_generator('receipt', 'R{seq:6}', gapless => true);
CREATE TABLE receipts (no text UNIQUE);
SELECT segid.attach('receipt', 'receipts', 'no', at_commit => true);
INSERT INTO receipts VALUES (NULL), (NULL), (NULL);

-- An integer one in a partitioned table, which refuses supplied values and deletions.
SELECT segid.create_generator('entry', '{seq}', gapless => true, usage_role => 'postgres');
CREATE TABLE entries (region text, no bigint) PARTITION BY LIST (region);
CREATE TABLE entries_north PARTITION OF entries FOR VALUES IN ('north');
SELECT segid.attach('entry', 'entries', 'no', supplied => 'refuse', on_delete => 'refuse');
CREATE TABLE entries_elsewhere PARTITION OF entries DEFAULT;
INSERT INTO entries VALUES ('north'), ('south'), ('north');

CREATE VIEW numbered AS SELECT name, tbl, col, kind FROM segid.columns;
GRANT SELECT, INSERT ON bills, receipts, entries TO clerk;
GRANT SELECT ON segid.scopes, segid.journal_entries TO loader;
REVOKE EXECUTE ON FUNCTION segid.peek(text, bigint, date) FROM PUBLIC;
GRANT EXECUTE ON FUNCTION segid.peek(text, bigint, date) TO clerk;
