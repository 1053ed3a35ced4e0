\echo Use "ALTER EXTENSION segid UPDATE" to load this file. \quit

-- An ordinary role may run this script with a superuser's rights. So it resolves no name through
-- that role's schemas, and never takes over an object that is not the extension's own.
SET LOCAL search_path = pg_catalog, pg_temp;
