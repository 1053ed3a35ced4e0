CREATE EXTENSION segid;
SELECT segid.create_generator('invoice', 'INV-{seq:5}', gapless => true, scoped => true);

CREATE TABLE "invoices" (
    "id" BIGINT NOT NULL DEFAULT snowflake_id(),
    "order_no" TEXT NOT NULL DEFAULT next_business_id('BL'::text),
    "invoice_no" TEXT,
    "ref" TEXT NOT NULL,
    "tenant_id" INTEGER NOT NULL,
    "total" INTEGER NOT NULL,

    CONSTRAINT "invoices_pkey" PRIMARY KEY ("id")
);
CREATE UNIQUE INDEX "invoices_order_no_key" ON "invoices"("order_no");
CREATE UNIQUE INDEX "invoices_ref_key" ON "invoices"("ref");
CREATE UNIQUE INDEX "invoices_tenant_id_invoice_no_key" ON "invoices"("tenant_id", "invoice_no");

SELECT segid.attach('invoice', 'invoices', 'invoice_no', '{tenant_id}');
