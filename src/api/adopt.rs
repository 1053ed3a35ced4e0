//! `segid.adopt` and `segid.gaps`, which read a column of IDs with the caller's rights.

use std::collections::BTreeMap;

use super::counters::{lock_definition, move_past, refuse_cycling};
use crate::catalog::{Catalog, segments};
use crate::error::{Error, Result};
use crate::format::template::Field;
use crate::generator::Generator;
use crate::number::Value;
use crate::pg::column::{Column, Kind, Table};
use crate::pg::datum::{Day, Name, Regclass};
use crate::pg::function::{Out, Record, Rows, sql_function};
use crate::pg::{rights, spi};
use crate::runtime::cursors::definitions;
use crate::runtime::shared::key::CounterKey;
use crate::segment::runs::Runs;

#[derive(Record)]
struct Adoption {
    adopted: i64,
    skipped: i64,
}

#[sql_function]
fn adopt(name: String, tbl: Regclass, col: Name, scope_col: Option<Name>) -> Result<Out<Adoption>> {
    let function = "segid.adopt";
    let catalog = super::manage(function)?;
    let definition = lock_definition(&catalog, &super::clean(&name)?)?;
    let generator = &definition.generator;
    refuse_cycling(function, generator)?;
    if generator.spec.scramble_key.is_some() {
        let hint =
            "IDs from elsewhere lie all over its range. Give its IDs another prefix instead.";
        return Err(Error::Unsupported {
            function,
            name: generator.name().into(),
            why: "is scrambled",
            hint,
        }
        .into());
    }
    let source = Source::new(generator, tbl, col, scope_col)?;
    spi::command(&format!("LOCK TABLE {} IN SHARE MODE", source.table.quoted()?));
    if source.table.hides_rows() {
        return Err(Error::RowsHidden(source.table.quoted()?).into());
    }

    let (mut highest, mut adopted, mut skipped) = (BTreeMap::new(), 0_i64, 0_i64);
    source.read(|found| match found {
        Some((counter, value)) => {
            let past: &mut Value = highest.entry(counter).or_default();
            (*past, adopted) = (value.max(*past), adopted + 1);
        }
        None => skipped += 1,
    })?;
    for ((scope, period), past) in highest {
        move_past(
            &catalog,
            generator,
            &CounterKey::new(&catalog, generator, &scope, period),
            past,
        )?;
    }
    Ok(Out(Adoption { adopted, skipped }))
}

#[derive(Record)]
struct Gap {
    scope: Option<String>,
    period: Option<Day>,
    first: Value,
    last: Value,
}

#[sql_function]
fn gaps(
    name: String,
    tbl: Regclass,
    col: Name,
    scope_col: Option<Name>,
    mut rows: Rows<'_, Gap>,
) -> Result<()> {
    let definition = definitions::require(&super::clean(&name)?)?;
    let generator = &definition.generator;
    refuse_cycling("segid.gaps", generator)?;
    if generator.spec.scramble_key.is_some() {
        super::require_manager("unscramble IDs")?;
    }
    let source = Source::new(generator, tbl, col, scope_col)?;

    // Read before the column, so that each of these numbers is committed by the time that is.
    let shows_ends = generator.spec.gapless && rights::is_manager();
    let counters =
        if shows_ends { segments::of(&*Catalog::get()?, generator.name())? } else { vec![] };
    let issued: BTreeMap<Counter, Value> =
        counters.into_iter().map(|row| ((row.scope, row.period), row.max_id.value())).collect();
    let mut present: BTreeMap<Counter, Runs> =
        issued.keys().map(|counter| (counter.clone(), Runs::default())).collect();
    source.read(|found| {
        if let Some((counter, value)) = found {
            present.entry(counter).or_default().insert(value);
        }
    })?;

    for (counter @ (scope, period), runs) in &present {
        let (scope, period) =
            (Some(scope).filter(|s| !s.is_empty()), Some(*period).filter(|&p| p != Day::NONE));
        for gap in runs.gaps(generator.spec.start, issued.get(counter).copied()) {
            rows.push(Gap {
                scope: scope.cloned(),
                period,
                first: *gap.start(),
                last: *gap.end(),
            })?;
        }
    }
    Ok(())
}

/// A scope and a period.
type Counter = (String, Day);

/// The column of IDs to read, and perhaps the column that holds their scopes.
struct Source<'a> {
    generator: &'a Generator,
    table: Table,
    ids: Column,
    scopes: Option<Column>,
}

impl<'a> Source<'a> {
    fn new(
        generator: &'a Generator,
        tbl: Regclass,
        col: Name,
        scope_col: Option<Name>,
    ) -> Result<Self> {
        let table = Table::with_oid(tbl.0)?;
        let ids = table.column(&col.0)?.for_ids()?;
        let scopes = scope_col.map(|name| table.column(&name.0)).transpose()?;
        if !generator.template.has(&Field::Scope) {
            generator.scope(scopes.as_ref().map(|column| column.name.as_str()))?;
        }
        Ok(Self { generator, table, ids, scopes: scopes.map(Column::for_scopes).transpose()? })
    }

    /// Visits each value that is not NULL, with `None` if it is no ID of the generator.
    fn read(&self, mut visit: impl FnMut(Option<(Counter, Value)>)) -> Result<()> {
        let (ids, scopes) =
            (self.ids.quoted(), self.scopes.as_ref().map_or("NULL".into(), Column::quoted));
        let table = self.table.quoted()?;
        let sql = format!(
            "SELECT {ids}::pg_catalog.text AS id, {scopes}::pg_catalog.text AS scope FROM {table}"
        );
        spi::stream(&sql, |row| {
            if let Some(id) = row.get::<String>(c"id") {
                visit(self.counter(&id, row.get(c"scope")));
            }
        });
        Ok(())
    }

    fn counter(&self, id: &str, given_scope: Option<String>) -> Option<(Counter, Value)> {
        let generator = self.generator;
        let reading = if self.ids.kind == Kind::Integer {
            generator.read_number(id)
        } else {
            generator.read(id)
        }?;
        let scope = generator.scope(reading.scope.as_deref().or(given_scope.as_deref())).ok()?;
        let period = generator.period_of(&reading);
        Some(((scope.into(), Day::of(period)), generator.unscramble(&reading, scope)))
    }
}
