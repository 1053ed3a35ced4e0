//! The columns that say which number a row has or needs, and how they are read.

use std::rc::Rc;

use super::attachment::{Roles, join_scope};
use super::findings::RowDate;
use crate::catalog::definitions;
use crate::catalog::generators::Definition;
use crate::catalog::segments::Address;
use crate::error::{Error, Result};
use crate::format::template::Field;
use crate::generator::Generator;
use crate::number::Value;
use crate::pg::column::{Column, Kind, When};
use crate::pg::datum::Day;
use crate::pg::row::Cells;
use crate::pg::user_table::Table;
use crate::time::calendar::Date;
use crate::time::zone::Zone;

/// What a row has in its numbered column, and the row's scope.
#[derive(Clone, PartialEq, Eq)]
pub struct StoredId {
    pub id: String,
    pub scope: Option<String>,
}

impl StoredId {
    /// Whether it is an ID of a series that an alteration has ended.
    pub fn has_ended(&self, base: &Rc<Definition>) -> Result<bool> {
        let definition = definitions::of_scope(base, self.scope.as_deref().unwrap_or_default())?;
        Ok(definition.generator.read_ended(&self.id).is_some())
    }
}

/// The counter that an ID came from, and its value there.
pub struct Number {
    /// The definition that the scope draws under.
    pub definition: Rc<Definition>,
    pub scope: String,
    pub period: Day,
    pub value: Value,
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        (&self.scope, self.period, self.value) == (&other.scope, other.period, other.value)
    }
}

/// How an ID is to be read.
#[derive(Clone, Copy)]
pub enum Spelling {
    Exact,
    /// Without leading zeros.
    AsNumber,
    AsTyped,
}

impl Number {
    pub fn address(&self) -> Address<'_> {
        Address { name: self.definition.generator.name(), scope: &self.scope, period: self.period }
    }

    /// `None` if it is no ID of the present series. If the generator's own format shows the scope,
    /// that goes before `scope`. A scope's own format can name no other scope.
    pub fn of(
        base: &Rc<Definition>,
        id: &str,
        scope: Option<&str>,
        spelling: Spelling,
    ) -> Result<Option<Self>> {
        let read = |generator: &Generator| match spelling {
            Spelling::Exact => generator.read(id),
            Spelling::AsNumber => generator.read_number(id),
            Spelling::AsTyped => generator.read_as_typed(id),
        };
        let generator = &base.generator;
        let shown = generator
            .template
            .has(&Field::Scope)
            .then(|| generator.shown_scope(id).or_else(|| read(generator)?.scope));
        let shown = shown.flatten();
        let Ok(scope) = generator.scope(shown.as_deref().or(scope)) else { return Ok(None) };
        let definition = definitions::of_scope(base, scope)?;
        let reading = read(&definition.generator)
            .filter(|reading| reading.scope.as_deref().is_none_or(|shown| shown == scope));
        Ok(reading.and_then(|reading| {
            let period = Day::of(definition.generator.period_of(&reading));
            let value = definition.generator.unscramble(&reading, scope)?;
            Some(Self { definition, scope: scope.into(), period, value })
        }))
    }
}

/// The numbered column, and the other columns that its roles refer to.
#[derive(Clone)]
pub struct Fields {
    columns: Vec<Column>,
    roles: Roles,
}

impl Fields {
    /// Refuses a column whose type does not suit its role.
    pub fn new(columns: Vec<Column>, roles: Roles) -> Result<Self> {
        columns[0].require_id_type()?;
        roles.scopes.iter().try_for_each(|&index| columns[index].require_label_type())?;
        roles.date.iter().try_for_each(|&index| columns[index].require_date_type())?;
        Ok(Self { columns, roles })
    }

    pub fn named(table: Table, names: &[String], roles: Roles) -> Result<Self> {
        Self::new(names.iter().map(|name| table.column(name)).collect::<Result<_>>()?, roles)
    }

    /// A generated column has no value yet when a BEFORE trigger fires.
    pub fn refuse_generated(self) -> Result<Self> {
        match self.columns.iter().find(|column| column.is_generated) {
            Some(column) => Err(Error::GeneratedColumn(column.name.clone()).into()),
            None => Ok(self),
        }
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn roles(&self) -> &Roles {
        &self.roles
    }

    pub fn numbered(&self) -> &Column {
        &self.columns[0]
    }

    /// The numbered column, for a message.
    pub fn describe(&self, table: Table) -> String {
        format!("column \"{}\" of {}", self.numbered().name, table.quoted().unwrap_or_default())
    }

    /// The names of the columns as SQL, each with this prefix.
    pub fn list(&self, prefix: &str) -> String {
        let names = self.columns.iter().map(|column| format!("{prefix}{}", column.quoted()));
        names.collect::<Vec<_>>().join(", ")
    }

    /// The same fields, in a row that is made of [`Self::list`].
    pub fn listed(&self) -> Self {
        let columns = self.columns.iter().enumerate().map(|(index, column)| column.at(index));
        Self { columns: columns.collect(), roles: self.roles.clone() }
    }

    /// `None` if the numbered column is NULL or `''`.
    pub fn id(&self, row: &dyn Cells) -> Option<String> {
        self.numbered().text(row).filter(|id| !id.is_empty())
    }

    pub fn scope(&self, row: &dyn Cells) -> Result<Option<String>> {
        join_scope(self.roles.scopes.iter().map(|&index| self.columns[index].text(row)))
    }

    /// The scope of a row that is to be numbered, which needs a value in each scope column.
    pub fn required_scope(&self, row: &dyn Cells) -> Result<Option<String>> {
        let scope = self.scope(row)?;
        let is_empty = |column: &&Column| column.text(row).is_none_or(|t| t.trim().is_empty());
        if scope.is_none()
            && let Some(empty) = self.roles.scopes.iter().map(|&i| &self.columns[i]).find(is_empty)
        {
            return Err(Error::EmptyScopeColumn(empty.name.clone()).into());
        }
        Ok(scope)
    }

    /// A scope that is invalid counts as none here, so that such a row can be changed or deleted.
    pub fn stored_id(&self, row: &dyn Cells) -> Option<StoredId> {
        Some(StoredId { id: self.id(row)?, scope: self.scope(row).ok().flatten() })
    }

    pub fn number(&self, base: &Rc<Definition>, stored: &StoredId) -> Result<Option<Number>> {
        let is_number = self.numbered().kind() == Kind::Integer;
        let spelling = if is_number { Spelling::AsNumber } else { Spelling::Exact };
        Number::of(base, &stored.id, stored.scope.as_deref(), spelling)
    }

    /// As [`Self::number`], but also for an ID as people type it.
    pub fn typed_number(&self, base: &Rc<Definition>, stored: &StoredId) -> Result<Option<Number>> {
        let as_typed = || Number::of(base, &stored.id, stored.scope.as_deref(), Spelling::AsTyped);
        self.number(base, stored)?.map_or_else(as_typed, |exact| Ok(Some(exact)))
    }

    /// As [`Self::number`], but `None` for an ID that shows another scope than its row's. A role
    /// that may write one tenant's rows must not reach another's counter or journal.
    pub fn own_number(&self, base: &Rc<Definition>, stored: &StoredId) -> Result<Option<Number>> {
        let scope = stored.scope.as_deref().unwrap_or_default();
        Ok(self.number(base, stored)?.filter(|number| number.scope == scope))
    }

    /// Whether the row is to have a number, as opposed to being a draft.
    pub fn is_due(&self, row: &dyn Cells, when_values: &[String]) -> bool {
        self.roles.when.map(|index| &self.columns[index]).is_none_or(|column| match when_values {
            [] => column.is_true_or_not_null(row),
            values => column.text(row).is_some_and(|value| values.contains(&value)),
        })
    }

    pub fn when(&self, row: &dyn Cells) -> Option<When> {
        self.columns[self.roles.date?].when(row)
    }

    /// The date to number the row on, or `None` for today. An instant is dated in the scope's
    /// zone, and a time before `day_starts` belongs to the day before.
    pub fn date(
        &self,
        row: &dyn Cells,
        definition: impl FnOnce() -> Result<Rc<Definition>>,
    ) -> Result<Option<Date>> {
        let scope = || self.scope(row).ok().flatten().unwrap_or_default();
        let definition = || definitions::of_scope(&definition()?, &scope());
        let (definition, local) = match self.when(row) {
            None => return Ok(None),
            Some(When::Day(day)) => return day.showable().map(Some),
            Some(When::Local(local)) => (definition()?, local),
            Some(When::Instant(instant)) => {
                let definition = definition()?;
                let local = definition.zone.local(instant);
                (definition, local)
            }
        };
        let value = || self.roles.date.and_then(|index| self.columns[index].text(row));
        let out_of_range =
            || Error::DateOutOfRange { what: "the date", value: value().unwrap_or_default() };
        Ok(Some(definition.generator.spec.calendar().moment(local).ok_or_else(out_of_range)?.date))
    }

    /// The row's date, to compare with that of another row.
    pub fn row_date(&self, row: &dyn Cells, definition: &Rc<Definition>) -> Option<RowDate> {
        let exact = match self.when(row)? {
            When::Day(_) => None,
            When::Local(local) => Some(local.micros()),
            When::Instant(instant) => Some(instant.micros()),
        };
        let date = self.date(row, || Ok(definition.clone())).ok()??;
        Some(RowDate { day: date.unix_days(), exact })
    }
}
