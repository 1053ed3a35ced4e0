import { sql } from "drizzle-orm";
import { bigint, integer, pgTable, text, uniqueIndex } from "drizzle-orm/pg-core";

export const invoices = pgTable(
  "invoices",
  {
    // In the mode "number", JavaScript would round the snowflake.
    id: bigint({ mode: "bigint" }).primaryKey().default(sql`snowflake_id()`),
    order_no: text().notNull().unique().default(sql`next_business_id('BL'::text)`),
    // The column is attached. An empty default lets an insert leave it out.
    invoice_no: text().notNull().default(""),
    ref: text().notNull().unique(),
    tenant_id: integer().notNull(),
    total: integer().notNull(),
  },
  // drizzle-kit would report a constraint on these two columns as missing, so this is an index.
  (table) => [uniqueIndex("one_of_each_number").on(table.tenant_id, table.invoice_no)],
);

export type Invoice = typeof invoices.$inferSelect;
