//! Reading columns of IDs, and sorting what is known of each number.
//!
//! PostgreSQL does the sorting, so a table of any size needs no more memory than `work_mem`.

use std::rc::Rc;

use super::attachment::Roles;
use super::fields::{Fields, StoredId};
use super::findings::{Fact, Stored};
use super::reading::{CounterRef, Number, Unread};
use super::sort_key;
use crate::catalog::definitions;
use crate::catalog::generators::Definition;
use crate::error::{Error, Result};
use crate::format::template::Field;
use crate::generator::{Generator, Spelling};
use crate::number::Value;
use crate::pg::column::Column;
use crate::pg::datum::{Day, Name, Regclass};
use crate::pg::row::Row;
use crate::pg::sort::{self, Unsorted};
use crate::pg::spi::{self, Snapshot};
use crate::pg::user_table::Table;
use crate::pg::{Oid, rights, text};

/// The arguments `tbl`, `col` and `scope_col`.
pub type ColumnArguments = (Regclass, Name, Option<Name>);

/// A column of IDs, and the query that reads it.
pub struct Source {
    pub table: Table,
    fields: Fields,
    query: String,
    pub spelling: Spelling,
    /// Whether an ID counts that shows another scope than its row's scope columns.
    pub takes_other_scopes: bool,
    pub when_values: Vec<String>,
    /// The role to read as, if not the caller. It is the table's owner, who sees every row.
    pub reader: Option<Oid>,
}

/// What a row has in its numbered column.
pub enum Content {
    Number(Number, Stored),
    /// The row is due and has no value. This is its scope.
    Unnumbered(Option<String>),
    Other {
        value: StoredId,
        why: Unread,
        is_due: bool,
    },
}

impl Content {
    pub fn scope(&self) -> &str {
        match self {
            Self::Number(number, _) => &number.counter.scope,
            Self::Unnumbered(scope) | Self::Other { value: StoredId { scope, .. }, .. } => {
                scope.as_deref().unwrap_or_default()
            }
        }
    }
}

impl Source {
    fn new(table: Table, fields: &Fields, query: String) -> Self {
        let takes_other_scopes = fields.roles().scopes.is_empty();
        let (fields, spelling) = (fields.listed(), Spelling::Padded);
        Self {
            table,
            fields,
            query,
            spelling,
            takes_other_scopes,
            when_values: vec![],
            reader: None,
        }
    }

    /// The rows of a table or of its partitions, but not those of tables that inherit from it.
    pub fn own_rows(table: Table, fields: &Fields) -> Result<Self> {
        Self::of_scope(table, fields, None)
    }

    /// Those of [`Self::own_rows`] whose scope columns have this scope, if one is given.
    pub fn of_scope(table: Table, fields: &Fields, scope: Option<&str>) -> Result<Self> {
        Self::matching(table, fields, scope, Column::equals)
    }

    fn matching(
        table: Table,
        fields: &Fields,
        scope: Option<&str>,
        condition: fn(&Column, &str) -> String,
    ) -> Result<Self> {
        let only = if table.is_partitioned() { "" } else { "ONLY " };
        let mut query =
            format!("SELECT {} FROM {only}{} WHERE true", fields.list(""), table.quoted()?);
        let columns = &fields.roles().scopes;
        let parts = scope.into_iter().flat_map(|scope| scope.splitn(columns.len(), '/'));
        for (&index, part) in columns.iter().zip(parts) {
            query += &format!(" AND {}", condition(&fields.columns()[index], part));
        }
        Ok(Self::new(table, fields, query))
    }

    /// Those of [`Self::own_rows`] that have a value. With a scope, they include all whose columns
    /// have it with spaces around it, and maybe some of other scopes.
    pub fn numbered_rows(table: Table, fields: &Fields, scope: Option<&str>) -> Result<Self> {
        let mut source = Self::matching(table, fields, scope, Column::resembles)?;
        source.query += &format!(" AND {} IS NOT NULL", fields.numbered().quoted());
        Ok(source)
    }

    /// Leaves out the rows that have none of these values.
    pub fn only_values<'a>(&mut self, values: impl Iterator<Item = &'a str>) {
        let (column, values) =
            (self.fields.numbered().quoted(), Vec::from_iter(values.map(text::literal)));
        self.query += &format!(" AND {column} IN ({})", values.join(", "));
    }

    /// The name of the numbered column.
    pub fn column(&self) -> &str {
        &self.fields.numbered().name
    }

    /// The numbered column, for a message.
    pub fn describe(&self) -> String {
        self.fields.describe(self.table)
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
        let fields = Fields::new(columns.collect(), roles)?;
        Ok(Self { takes_other_scopes: true, ..Self::new(table, &fields, query) })
    }

    /// Visits each row that has a value or is due. It fails if row security would hide any.
    pub fn each(
        &self,
        snapshot: &Snapshot,
        base: &Rc<Definition>,
        mut visit: impl FnMut(Content) -> Result<()>,
    ) -> Result<()> {
        let visit = |row: &Row| self.content(row, base)?.map_or(Ok(()), &mut visit);
        self.as_reader(|| {
            if self.table.hides_rows() {
                return Err(Error::RowsHidden(self.table.quoted()?).into());
            }
            rights::refusing_hidden_rows(|| snapshot.stream(&self.query, &[], visit))
        })
    }

    fn content(&self, row: &Row, base: &Rc<Definition>) -> Result<Option<Content>> {
        let fields = &self.fields;
        if !fields.columns().iter().all(|column| column.is_in(row)) {
            return Err(Error::TableChanged(self.table.quoted()?).into());
        }
        let is_due = || fields.is_due(row, &self.when_values);
        let Some(value) = fields.stored_id(row) else {
            return Ok(is_due().then(|| Content::Unnumbered(fields.scope(row).ok().flatten())));
        };
        Ok(Some(match fields.read(base, &value, self.spelling)? {
            Ok(number) if number.is_of_other_node() => {
                Content::Other { value, why: Unread::OfOtherNode, is_due: true }
            }
            Ok(number) if self.takes_other_scopes || number.is_of(value.scope.as_deref()) => {
                let stored = fields.stored(row, value.id, &number.counter);
                Content::Number(number, stored)
            }
            Ok(_) => Content::Other { value, why: Unread::Foreign, is_due: true },
            Err(why) => Content::Other { value, why, is_due: is_due() },
        }))
    }

    fn as_reader<T>(&self, work: impl FnOnce() -> T) -> T {
        match self.reader {
            Some(role) => rights::as_role(role, work),
            None => work(),
        }
    }
}

/// Takes facts in any order.
pub struct Facts<'a>(&'a Unsorted);

impl Facts<'_> {
    pub fn add(&mut self, counter: &CounterRef, number: Value, fact: &Fact) -> Result<()> {
        let CounterRef { scope, series, period, .. } = counter;
        self.0.push(&sort_key::encode((scope, *series, period.date()), number, fact))
    }

    /// Adds the numbers that a source holds now. Any other value goes to `other`, with whether its
    /// row is due.
    pub fn read_now(
        &mut self,
        base: &Rc<Definition>,
        source: &Source,
        mut other: impl FnMut(StoredId, bool) -> Result<()>,
    ) -> Result<()> {
        let visit = |content| match content {
            Content::Number(number, stored) => {
                self.add(&number.counter, number.value, &Fact::Stored(stored))
            }
            Content::Unnumbered(_) => Ok(()),
            Content::Other { value, is_due, .. } => other(value, is_due),
        };
        with_snapshot(std::slice::from_ref(source), |now| source.each(now, base, visit))
    }
}

/// Lends `work` one snapshot for all these sources.
pub fn with_snapshot<T>(sources: &[Source], work: impl FnOnce(&Snapshot) -> T) -> T {
    // The locks come before the snapshot, to which a table that was rewritten since would be empty.
    for source in sources {
        source.as_reader(|| spi::command(&format!("{} LIMIT 0", source.query)));
    }
    spi::with_snapshot(work)
}

/// Has `gather` add facts, and then shows `each` those of one counter at a time, in order.
pub fn by_counter(
    base: &Rc<Definition>,
    gather: impl FnOnce(&mut Facts) -> Result<()>,
    mut each: impl FnMut(&CounterRef, &mut dyn Iterator<Item = (Value, Fact)>) -> Result<()>,
) -> Result<()> {
    sort::sort(
        |unsorted| gather(&mut Facts(unsorted)),
        |sorted| {
            let mut keys = sorted.peekable();
            while let Some(first) = keys.peek().cloned() {
                let ((scope, series, period), prefix) = sort_key::counter(&first);
                let (definition, scope) = (definitions::of_scope(base, scope)?, scope.into());
                if series > definition.generator.present() {
                    let name = base.generator.name().into();
                    return Err(Error::ScopeChanged { name, scope }.into());
                }
                let own = std::iter::from_fn(|| keys.next_if(|key| key.starts_with(prefix)));
                let mut facts = own.map(|key| sort_key::fact(&key[prefix.len()..]));
                each(
                    &CounterRef { definition, scope, series, period: Day::of(period) },
                    &mut facts,
                )?;
                facts.for_each(drop);
            }
            Ok(())
        },
    )
}
