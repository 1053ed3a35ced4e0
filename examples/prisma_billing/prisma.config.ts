// Connects as the PG* environment variables say, with Prisma's WebAssembly schema engine.
// A project that uses Prisma's usual native engine needs nothing from this file.
import { PrismaPg } from "@prisma/adapter-pg";
import { Client, type ClientConfig, type FieldDef } from "pg";
import { defineConfig } from "prisma/config";

// Prisma's adapter cannot read the types "char", name and name[], which PostgreSQL's catalog uses.
// This client reports them as text and text[].
const AS_TEXT: Record<number, number> = { 18: 25, 19: 25, 1003: 1009 };

class CatalogClient extends Client {
  constructor(config?: ClientConfig) {
    super(config);
    this.connection.on("rowDescription", ({ fields }: { fields: FieldDef[] }) => {
      for (const field of fields) field.dataTypeID = AS_TEXT[field.dataTypeID] ?? field.dataTypeID;
    });
  }
}

export default defineConfig({
  experimental: { adapter: true },
  engine: "js",
  adapter: async () => new PrismaPg({ Client: CatalogClient, allowExitOnIdle: true }),
});
