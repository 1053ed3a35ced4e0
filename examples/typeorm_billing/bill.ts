// The billing program in TypeORM. Run `migration:run` first.
import { validateSync } from "class-validator";
import source from "./data-source";
import { Invoice } from "./invoice";

function show(...invoices: Invoice[]): void {
  for (const { ref, id, order_no, invoice_no } of invoices) {
    console.log([ref, id, order_no, invoice_no].join("|"));
  }
}

async function main(): Promise<void> {
  const invoices = (await source.initialize()).getRepository(Invoice);

  // Validate and insert.
  const first = invoices.create({ ref: "first", tenant_id: 1, total: 100 });
  for (const invoice of [invoices.create({ ref: "invalid", tenant_id: 1, total: -1 }), first]) {
    if (validateSync(invoice).length > 0) console.log("refused", invoice.ref);
    else show(await invoices.save(invoice));
  }

  // Insert in bulk.
  const bulk = Array.from({ length: 200 }, (_, n) =>
    invoices.create({ ref: `bulk-${n}`, tenant_id: 1 + (n % 2), total: n }),
  );
  show(...(await invoices.save(bulk)));

  // Upsert an old row and a new one.
  const upserted = ["bulk-0", "last"].map((ref) => invoices.create({ ref, tenant_id: 1, total: 150 }));
  await invoices.upsert(upserted, ["ref"]);
  show(...upserted);

  // Save a stale object, which has not seen its number.
  await invoices.save(invoices.create({ id: first.id, invoice_no: "", total: 175 }));
  show(await invoices.findOneByOrFail({ id: first.id }));
}

main().finally(() => source.destroy());
