CREATE EXTENSION segid;
SELECT segid.create_generator('invoice', 'INV-{seq:5}', gapless => true, scoped => true);

-- A NULL from the client overrides a default, so each column that has one is NOT NULL.
CREATE TABLE invoices (
  id         bigint  PRIMARY KEY     DEFAULT snowflake_id(),
  order_no   text    NOT NULL UNIQUE DEFAULT next_business_id('BL'),
  invoice_no text    NOT NULL,
  ref        text    NOT NULL UNIQUE,
  tenant_id  integer NOT NULL,
  total      integer NOT NULL CHECK (total >= 0),
  UNIQUE (tenant_id, invoice_no)
);
SELECT segid.attach('invoice', 'invoices', 'invoice_no', '{tenant_id}');
