import type { MigrationInterface, QueryRunner } from "typeorm";

export class Invoices1798416000000 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE EXTENSION segid;
      SELECT segid.create_generator('invoice', 'INV-{seq:5}', gapless => true, scoped => true);
      CREATE TABLE invoices (
        id         bigint  PRIMARY KEY     DEFAULT snowflake_id(),
        order_no   text    NOT NULL UNIQUE DEFAULT next_business_id('BL'),
        invoice_no text    NOT NULL        DEFAULT '',
        ref        text    NOT NULL UNIQUE,
        tenant_id  integer NOT NULL,
        total      integer NOT NULL,
        CONSTRAINT one_of_each_number UNIQUE (tenant_id, invoice_no)
      );
      SELECT segid.attach('invoice', 'invoices', 'invoice_no', '{tenant_id}');
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query("DROP TABLE invoices; DROP EXTENSION segid");
  }
}
