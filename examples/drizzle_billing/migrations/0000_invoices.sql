-- drizzle-kit generated the table and its index. The statements that name segid were added.
CREATE EXTENSION segid;
SELECT segid.create_generator('invoice', 'INV-{seq:5}', gapless => true, scoped => true);

CREATE TABLE "invoices" (
	"id" bigint PRIMARY KEY DEFAULT snowflake_id() NOT NULL,
	"order_no" text DEFAULT next_business_id('BL'::text) NOT NULL,
	"invoice_no" text DEFAULT '' NOT NULL,
	"ref" text NOT NULL,
	"tenant_id" integer NOT NULL,
	"total" integer NOT NULL,
	CONSTRAINT "invoices_order_no_unique" UNIQUE("order_no"),
	CONSTRAINT "invoices_ref_unique" UNIQUE("ref")
);
--> statement-breakpoint
CREATE UNIQUE INDEX "one_of_each_number" ON "invoices" USING btree ("tenant_id","invoice_no");

SELECT segid.attach('invoice', 'invoices', 'invoice_no', '{tenant_id}');
