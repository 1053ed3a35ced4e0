//! Definitions as text that a migration can hold.

use super::{Catalog, generators};
use crate::error::{Error, Result};
use crate::generator::{PUBLIC, Spec};
use crate::pg::row::Row;
use crate::pg::spi;

/// Visits the statements that recreate these generators, and after each the settings of its scopes.
pub fn each_statement(
    catalog: &Catalog,
    names: &Vec<String>,
    mut visit: impl FnMut(String) -> Result<()>,
) -> Result<()> {
    const SELECT: &str = "
        SELECT format('SELECT segid.restore_definition(%L, %L, %L);', name, scope,
            jsonb_strip_nulls(definition - '{name,scope,origin,created_at}'::text[])) AS statement
        FROM (SELECT name, NULL AS scope, to_jsonb(g) AS definition FROM segid.generators g
              UNION ALL
              SELECT name, scope, to_jsonb(s) FROM segid.scopes s
              WHERE (name, nonce) IN (SELECT name, nonce FROM segid.generators)) definitions
        WHERE name = ANY ($1) ORDER BY name, scope NULLS FIRST";
    catalog.scopes.enter(|| {
        spi::with_snapshot(|now| {
            now.stream(SELECT, &[names], |row| visit(row.get(c"statement").unwrap_or_default()))
        })
    })
}

/// The definition in a declaration, or in a statement of [`each_statement`]. It takes what that
/// lacks from the generator that it may replace, or else `random`.
pub fn read(
    catalog: &Catalog,
    name: &str,
    json: &str,
    old: Option<&Spec>,
    random: [i64; 2],
) -> Result<Spec> {
    const SELECT: &str = "SELECT g.*,
              (SELECT min(key) FROM jsonb_object_keys(given) key
               WHERE key <> 'scramble' AND NOT to_jsonb(g) ? key) AS unknown,
              given ? 'nonce' AND NOT given ? 'on_first_use' AS is_of_earlier_release
          FROM CAST($1 AS jsonb) given, jsonb_populate_record(NULL::segid.generators, jsonb_build_object(
              'nonce', $2, 'scramble_key', CASE WHEN (given->>'scramble')::boolean THEN $3 END) || given) g";
    let key = old.and_then(|old| old.scramble_key).unwrap_or(random[1]);
    let read = |row: &Row| {
        if let Some(option) = row.get::<String>(c"unknown") {
            return Err(Error::option("definition", json, format!("It has no option {option}.")));
        }
        let mut spec = generators::spec(name, row)?;
        // Such a statement means that all may draw, unless the update has ended that since.
        if row.required(c"is_of_earlier_release") && spec.gapless && spec.usage_role.is_none() {
            let is_open = old.is_none_or(|old| old.usage_role.is_some());
            spec.usage_role = is_open.then(|| PUBLIC.into());
        }
        Ok(spec)
    };
    catalog.generators.run(SELECT, &[&json, &random[0], &key], read)?.remove(0)
}

/// Whether a scope has just these options, whatever its past.
pub fn scope_has(catalog: &Catalog, spec: &Spec, scope: &str, settings: &str) -> Result<bool> {
    const COMPARE: &str = "SELECT true FROM segid.scopes s,
              CAST('{name,scope,nonce,former_formats,history,created_at}' AS text[]) incidental
          WHERE name = $1 AND scope = $2 AND nonce = $3
            AND jsonb_strip_nulls(to_jsonb(s) - incidental) = $4::jsonb - incidental";
    catalog.scopes.finds(COMPARE, &[&spec.name, &scope, &spec.nonce, &settings])
}

/// Replaces the settings of a scope of the generator `spec`.
pub fn restore_scope(catalog: &Catalog, spec: &Spec, scope: &str, settings: &str) -> Result<()> {
    const REPLACE: &str =
        "SELECT segid.keep_settings($1, $2, $4::jsonb || jsonb_build_object('nonce', $3))";
    catalog.scopes.execute(REPLACE, &[&spec.name, &scope, &spec.nonce, &settings])
}
