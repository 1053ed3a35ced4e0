// Connects as the PG* environment variables say.
import { DataSource } from "typeorm";
import { Invoice } from "./invoice";
import { Invoices1798416000000 } from "./migration";

export default new DataSource({
  type: "postgres",
  entities: [Invoice],
  migrations: [Invoices1798416000000],
});
