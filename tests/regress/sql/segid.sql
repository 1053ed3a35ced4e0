\pset format unaligned
\set VERBOSITY sqlstate
CREATE EXTENSION segid;

-- A counter gets its values from a background worker, and a rollback gives none back.
SELECT segid.create_generator('ticket', 'T-{seq:4}');
SELECT next_business_id('ticket');
SELECT count(*) > 0 AS worker_runs FROM pg_stat_activity
WHERE backend_type = 'segid refill worker' AND datname = current_database();
BEGIN;
SELECT next_business_id('ticket');
ROLLBACK;
\connect
SELECT next_business_id('ticket');
SELECT counter FROM segid.parse('ticket', 'T-0003');
SELECT next_business_id('no such generator');

-- Defaults give every row its own IDs, in rising order.
SET client_min_messages = warning;
CREATE TABLE orders (
  n    int,
  id   bigint PRIMARY KEY DEFAULT snowflake_id(),
  uuid uuid   UNIQUE      DEFAULT segid.uuidv7(),
  no   text   UNIQUE      DEFAULT next_business_id('BL')
);
INSERT INTO orders SELECT generate_series(1, 10000);
SELECT count(*) AS pairs, bool_and(b.id > a.id AND b.uuid > a.uuid) AS rising,
       bool_and(b.no ~ '^BL[0-9]{20}$') AS well_formed
FROM orders a JOIN orders b ON b.n = a.n + 1;

-- A gapless column loses no number to a rollback or a conflict, and the audit finds a deleted one.
SELECT segid.create_generator('invoice', 'INV-{seq:5}', gapless => true);
CREATE TABLE invoices (ref int PRIMARY KEY, no text UNIQUE);
SELECT * FROM segid.attach('invoice', 'invoices', 'no');
BEGIN;
INSERT INTO invoices VALUES (1) RETURNING no;
ROLLBACK;
INSERT INTO invoices VALUES (1), (1), (2) ON CONFLICT DO NOTHING RETURNING no;
SELECT first, last, finding FROM segid.audit('invoice');
DELETE FROM invoices WHERE ref = 1;
SELECT first, last, finding FROM segid.audit('invoice');

DROP TABLE orders, invoices;
DROP EXTENSION segid;
