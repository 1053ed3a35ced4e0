//! Definitions as text that a migration can hold.

use super::Catalog;
use crate::error::Result;
use crate::pg::spi;

/// Visits the statements that recreate each generator, and after it the settings of its scopes.
pub fn each_statement(
    catalog: &Catalog,
    mut visit: impl FnMut(String) -> Result<()>,
) -> Result<()> {
    const SELECT: &str = "
        SELECT format('SELECT segid.restore_definition(%L, %L, %L);', name, scope,
            jsonb_strip_nulls(definition - '{name,scope,origin,created_at}'::text[])) AS statement
        FROM (SELECT name, NULL AS scope, to_jsonb(g) AS definition FROM segid.generators g
              UNION ALL
              SELECT name, scope, to_jsonb(s) FROM segid.scopes s
              WHERE (name, nonce) IN (SELECT name, nonce FROM segid.generators)) definitions
        ORDER BY name, scope NULLS FIRST";
    catalog.scopes.enter(|| {
        spi::with_snapshot(|now| {
            now.stream(SELECT, &[], |row| visit(row.get(c"statement").unwrap_or_default()))
        })
    })
}

/// Inserts a generator's row, unless the name is taken. Returns `None` if it did, and else whether
/// the existing row is the same.
pub fn restore_generator(catalog: &Catalog, name: &str, definition: &str) -> Result<Option<bool>> {
    const INSERT: &str =
        "INSERT INTO segid.generators SELECT * FROM jsonb_populate_record(NULL::segid.generators,
              $2::jsonb || jsonb_build_object('name', $1, 'origin', 'local', 'created_at', now()))
          ON CONFLICT DO NOTHING RETURNING true";
    const COMPARE: &str = "SELECT true FROM segid.generators g WHERE name = $1
          AND jsonb_strip_nulls(to_jsonb(g) - '{name,origin,created_at}'::text[]) = $2::jsonb";
    let is_new = catalog.generators.finds(INSERT, &[&name, &definition])?;
    (!is_new).then(|| catalog.generators.finds(COMPARE, &[&name, &definition])).transpose()
}

/// Whether a scope has just these settings.
pub fn scope_has(catalog: &Catalog, name: &str, scope: &str, settings: &str) -> Result<bool> {
    const COMPARE: &str = "SELECT true FROM segid.scopes s WHERE name = $1 AND scope = $2
          AND jsonb_strip_nulls(to_jsonb(s) - '{name,scope,created_at}'::text[]) = $3::jsonb";
    catalog.scopes.finds(COMPARE, &[&name, &scope, &settings])
}

/// Replaces the settings of a scope.
pub fn restore_scope(catalog: &Catalog, name: &str, scope: &str, settings: &str) -> Result<()> {
    const REPLACE: &str = "SELECT segid.keep_settings($1, $2, $3::jsonb)";
    catalog.scopes.execute(REPLACE, &[&name, &scope, &settings])
}
