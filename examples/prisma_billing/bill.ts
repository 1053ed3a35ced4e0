// The billing program in Prisma. Run `prisma migrate deploy` and `prisma generate` first.
import { PrismaPg } from "@prisma/adapter-pg";
import { type Invoice, Prisma, PrismaClient } from "./generated/client";

const prisma = new PrismaClient({ adapter: new PrismaPg({}) });

function show(...invoices: Invoice[]): void {
  for (const { ref, id, order_no, invoice_no } of invoices) {
    console.log([ref, id, order_no, invoice_no].join("|"));
  }
}

async function main(): Promise<void> {
  // Validate and insert. Prisma validates types, here those of a request's body.
  for (const body of ['{"ref": "invalid", "total": "much"}', '{"ref": "first", "total": 100}']) {
    const data = { ...JSON.parse(body), tenant_id: 1 };
    try {
      show(await prisma.invoice.create({ data }));
    } catch (error) {
      if (!(error instanceof Prisma.PrismaClientValidationError)) throw error;
      console.log("refused", data.ref);
    }
  }

  // Insert in bulk.
  const data = Array.from({ length: 200 }, (_, n) => ({
    ref: `bulk-${n}`,
    tenant_id: 1 + (n % 2),
    total: n,
  }));
  show(...(await prisma.invoice.createManyAndReturn({ data })));

  // Upsert an old row and a new one.
  for (const ref of ["bulk-0", "last"]) {
    const create = { ref, tenant_id: 1, total: 150 };
    show(await prisma.invoice.upsert({ where: { ref }, create, update: { total: 150 } }));
  }

  // Save a stale object, which has not seen its number.
  const stale = { ref: "first", invoice_no: null, total: 175 };
  show(await prisma.invoice.update({ where: { ref: stale.ref }, data: stale }));
}

main().finally(() => prisma.$disconnect());
