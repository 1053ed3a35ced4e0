import { defineConfig } from "drizzle-kit";

export default defineConfig({
  dialect: "postgresql",
  schema: "schema.ts",
  out: "migrations",
  // The URL is empty, so the PG* environment variables say where to connect.
  dbCredentials: { url: "postgresql://" },
});
