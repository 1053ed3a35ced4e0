// The billing program in Drizzle. Run `drizzle-kit migrate` first.
import { eq, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import { Pool } from "pg";
import { type Invoice, invoices } from "./schema";

// Connects as the PG* environment variables say.
const pool = new Pool();
const db = drizzle(pool);

function show(rows: Invoice[]): void {
  for (const { ref, id, order_no, invoice_no } of rows) {
    console.log([ref, id, order_no, invoice_no].join("|"));
  }
}

async function main(): Promise<void> {
  // Validate and insert. Drizzle has no validation of its own.
  for (const invoice of [
    { ref: "invalid", tenant_id: 1, total: -1 },
    { ref: "first", tenant_id: 1, total: 100 },
  ]) {
    if (invoice.total < 0) console.log("refused", invoice.ref);
    else show(await db.insert(invoices).values(invoice).returning());
  }

  // Insert in bulk.
  const bulk = Array.from({ length: 200 }, (_, n) => ({ ref: `bulk-${n}`, tenant_id: 1 + (n % 2), total: n }));
  show(await db.insert(invoices).values(bulk).returning());

  // Upsert an old row and a new one.
  const upsert = db
    .insert(invoices)
    .values(["bulk-0", "last"].map((ref) => ({ ref, tenant_id: 1, total: 150 })))
    .onConflictDoUpdate({ target: invoices.ref, set: { total: sql`excluded.total` } });
  show(await upsert.returning());

  // Save a stale object, which has not seen its number.
  const stale = { invoice_no: "", total: 175 };
  show(await db.update(invoices).set(stale).where(eq(invoices.ref, "first")).returning());
}

main().finally(() => pool.end());
