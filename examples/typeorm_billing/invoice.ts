import { Min } from "class-validator";
import { Column, Entity, PrimaryColumn, Unique } from "typeorm";

@Entity("invoices")
@Unique("one_of_each_number", ["tenant_id", "invoice_no"])
export class Invoice {
  @PrimaryColumn("bigint", { default: () => "snowflake_id()" })
  id!: string;

  // TypeORM strips casts from the database's default before comparing, so this one has none.
  @Column("text", { unique: true, default: () => "next_business_id('BL')" })
  order_no!: string;

  // The column is attached. An empty default has TypeORM read the number back.
  @Column("text", { default: "" })
  invoice_no!: string;

  @Column("text", { unique: true })
  ref!: string;

  @Column("integer")
  tenant_id!: number;

  @Column("integer")
  @Min(0)
  total!: number;
}
