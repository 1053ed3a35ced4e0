//! Reading columns of IDs, and sorting what is known of each number.
//!
//! PostgreSQL does the sorting, so a table of any size needs no more memory than `work_mem`.

use std::rc::Rc;

use super::attachment::Roles;
use super::fields::{Fields, Number, StoredId};
use super::findings::Fact;
use super::sort_key;
use crate::catalog::generators::Definition;
use crate::error::{Error, Result};
use crate::format::template::Field;
use crate::generator::Generator;
use crate::number::Value;
use crate::pg::datum::{Day, Name, Regclass};
use crate::pg::sort::{self, Unsorted};
use crate::pg::spi::{self, Snapshot};
use crate::pg::user_table::Table;

/// The arguments `tbl`, `col` and `scope_col`.
pub type ColumnArguments = (Regclass, Name, Option<Name>);

/// A column of IDs, and the query that reads it.
pub struct Source {
    pub table: Table,
    fields: Fields,
    query: String,
    /// Which of the ways of [`Fields`] gives a row's number.
    pub number: fn(&Fields, &Rc<Definition>, &StoredId) -> Result<Option<Number>>,
}

impl Source {
    /// The rows of a table or of its partitions, but not those of tables that inherit from it.
    pub fn own_rows(table: Table, fields: &Fields) -> Result<Self> {
        let only = if table.is_partitioned() { "" } else { "ONLY " };
        let query = format!("SELECT {} FROM {only}{}", fields.list(""), table.quoted()?);
        Ok(Self { table, fields: fields.listed(), query, number: Fields::number })
    }

    /// Those of [`Self::own_rows`] that have a value and, if a scope is given, are of that scope.
    pub fn numbered_rows(table: Table, fields: &Fields, scope: Option<&str>) -> Result<Self> {
        let mut source = Self { number: Fields::own_number, ..Self::own_rows(table, fields)? };
        source.query += &format!(" WHERE {} IS NOT NULL", fields.numbered().quoted());
        let columns = &fields.roles().scopes;
        let parts = scope.into_iter().flat_map(|scope| scope.splitn(columns.len(), '/'));
        for (&index, part) in columns.iter().zip(parts) {
            source.query += &format!(" AND {}", fields.columns()[index].equals(part));
        }
        Ok(source)
    }

    pub fn has_rows(&self) -> Result<bool> {
        let (query, mut has_rows) = (format!("{} LIMIT 1", self.query), false);
        with_snapshot(std::slice::from_ref(self), |now| {
            now.stream(&query, &[], |_| {
                has_rows = true;
                Ok(())
            })
        })?;
        Ok(has_rows)
    }

    /// What the arguments of `adopt` and `gaps` name. The scope is its column's cast to text.
    pub fn of_arguments(
        generator: &Generator,
        (tbl, col, scope_col): ColumnArguments,
    ) -> Result<Self> {
        let table = Table::readable(tbl.0)?;
        let roles = Roles { scopes: scope_col.iter().map(|_| 1).collect(), ..Roles::default() };
        let names: Vec<_> = [col].into_iter().chain(scope_col).map(|name| name.0).collect();
        let given = names.iter().map(|name| table.column(name)).collect::<Result<Vec<_>>>()?;
        let (ids, scopes) = (&given[0], given.get(1));
        ids.require_id_type()?;
        if !generator.template.has(&Field::Scope) {
            generator.scope(scopes.map(|column| column.name.as_str()))?;
        }
        scopes.map_or(Ok(()), |column| column.require_label_type())?;
        let cast = scopes.map_or(String::new(), |c| format!(", {}::pg_catalog.text", c.quoted()));
        let query = format!("SELECT {}{cast} FROM {}", ids.quoted(), table.quoted()?);
        let columns = [ids.clone()].into_iter().chain(scopes.map(|column| column.cast_to_text()));
        Ok(Self {
            table,
            fields: Fields::new(columns.collect(), roles)?.listed(),
            query,
            number: Fields::number,
        })
    }

    /// Refuses a table of which the caller sees only some rows.
    pub fn require_all_rows(&self) -> Result<()> {
        if self.table.hides_rows() {
            Err(Error::RowsHidden(self.table.quoted()?).into())
        } else {
            Ok(())
        }
    }
}

/// Takes facts in any order.
pub struct Facts<'a>(&'a Unsorted);

impl Facts<'_> {
    pub fn add(&mut self, scope: &str, period: Day, number: Value, fact: &Fact) -> Result<()> {
        self.0.push(&sort_key::encode(scope, period.date(), number, fact))
    }

    /// Adds the IDs that a source holds, and returns how many there were. A value that is no ID of
    /// the generator goes to `foreign`.
    pub fn read(
        &mut self,
        snapshot: &Snapshot,
        definition: &Rc<Definition>,
        source: &Source,
        mut foreign: impl FnMut(StoredId) -> Result<()>,
    ) -> Result<i64> {
        let (Source { table, fields, query, number }, mut count) = (source, 0);
        snapshot.stream(query, &[], |row| {
            if !fields.columns().iter().all(|column| column.is_in(row)) {
                return Err(Error::TableChanged(table.quoted()?).into());
            }
            let Some(id) = fields.numbered().text(row) else { return Ok(()) };
            let stored = StoredId { id, scope: fields.scope(row).ok().flatten() };
            let Some(number) = number(fields, definition, &stored)? else {
                return foreign(stored);
            };
            count += 1;
            let fact = Fact::Stored(fields.row_date(row, definition));
            self.add(&number.scope, number.period, number.value, &fact)
        })?;
        Ok(count)
    }

    /// [`Self::read`] for a source by itself, as it is now.
    pub fn read_now(
        &mut self,
        definition: &Rc<Definition>,
        source: &Source,
        foreign: impl FnMut(StoredId) -> Result<()>,
    ) -> Result<i64> {
        with_snapshot(std::slice::from_ref(source), |now| {
            self.read(now, definition, source, foreign)
        })
    }
}

/// Lends `work` one snapshot for all these sources.
pub fn with_snapshot<T>(sources: &[Source], work: impl FnOnce(&Snapshot) -> T) -> T {
    spi::with_snapshot(sources.iter().map(|source| &source.query), work)
}

/// Has `gather` add facts, and then shows `each` those of one counter at a time, in order.
pub fn by_counter(
    gather: impl FnOnce(&mut Facts) -> Result<()>,
    mut each: impl FnMut(&str, Day, &mut dyn Iterator<Item = (Value, Fact)>) -> Result<()>,
) -> Result<()> {
    sort::sort(
        |unsorted| gather(&mut Facts(unsorted)),
        |sorted| {
            let mut keys = sorted.peekable();
            while let Some(first) = keys.peek() {
                let (scope, period, prefix) = sort_key::counter(first);
                let own = std::iter::from_fn(|| keys.next_if(|key| key.starts_with(&prefix)));
                let mut facts = own.map(|key| sort_key::fact(&key[prefix.len()..]));
                each(&scope, Day::of(period), &mut facts)?;
                facts.for_each(drop);
            }
            Ok(())
        },
    )
}
