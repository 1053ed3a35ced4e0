//! The columns that say which number a row has or needs, and how they are read.

use std::rc::Rc;

use super::attachment::{Roles, join_scope};
use super::findings::Stored;
use super::reading::{CounterRef, Number, Unread};
use crate::catalog::definitions;
use crate::catalog::generators::Definition;
use crate::error::{Error, Result};
use crate::generator::Spelling;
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

/// The numbered column, and the other columns that its roles refer to.
#[derive(Clone)]
pub struct Fields {
    columns: Vec<Column>,
    roles: Roles,
    /// The generator that it is attached to, if it is.
    generator: Option<Rc<str>>,
}

impl Fields {
    /// Refuses a column whose type does not suit its role.
    pub fn new(columns: Vec<Column>, roles: Roles) -> Result<Self> {
        columns[0].require_id_type()?;
        roles.scopes.iter().try_for_each(|&index| columns[index].require_label_type())?;
        roles.date.iter().try_for_each(|&index| columns[index].require_date_type())?;
        Ok(Self { columns, roles, generator: None })
    }

    pub fn named(table: Table, names: &[String], roles: Roles) -> Result<Self> {
        Self::new(names.iter().map(|name| table.column(name)).collect::<Result<_>>()?, roles)
    }

    pub fn attached_to(self, generator: &str) -> Self {
        Self { generator: Some(generator.into()), ..self }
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
        Self { columns: columns.collect(), ..self.clone() }
    }

    /// `None` if the numbered column is NULL or blank. So is the 0 that many clients send for an
    /// integer which they have not set, unless the series begins at 0.
    pub fn id(&self, row: &dyn Cells) -> Option<String> {
        let id = self.numbered().text(row).filter(|id| !id.trim().is_empty())?;
        let start = || {
            let base = definitions::find(self.generator.as_ref()?).ok()??;
            let scope = self.scope(row).ok()?.unwrap_or_default();
            Some(definitions::of_scope(&base, &scope).ok()?.generator.spec.start.0)
        };
        let is_unset = id == "0" && self.numbered().kind() == Kind::Integer && start() > Some(0);
        (!is_unset).then_some(id)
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

    /// The number that a value of the numbered column stands for, in any series.
    pub fn read(
        &self,
        base: &Rc<Definition>,
        StoredId { id, scope }: &StoredId,
        spelling: Spelling,
    ) -> Result<Result<Number, Unread>> {
        let scope = scope.as_deref();
        if self.numbered().kind() != Kind::Integer {
            return Number::of(base, id, scope, spelling);
        }
        let definition = definitions::of_scope(base, scope.unwrap_or_default())?;
        Number::of(base, &definition.generator.with_leading_zeros(id), scope, spelling)
    }

    /// `None` unless it is an ID of the present series.
    pub fn number(&self, base: &Rc<Definition>, stored: &StoredId) -> Result<Option<Number>> {
        Ok(self.read(base, stored, Spelling::Padded)?.ok().filter(|one| !one.counter.has_ended()))
    }

    /// As [`Self::number`], but `None` for an ID that shows another scope than its row's. A role
    /// that may write one tenant's rows must not reach another's counter or journal.
    pub fn own_number(&self, base: &Rc<Definition>, stored: &StoredId) -> Result<Option<Number>> {
        Ok(self.number(base, stored)?.filter(|number| number.is_of(stored.scope.as_deref())))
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

    /// A row with this ID of this counter, dated as the counter's series dates it.
    pub fn stored(&self, row: &dyn Cells, id: String, counter: &CounterRef) -> Stored {
        let terms = &counter.series().terms;
        let of_local = |local| terms.calendar.moment(local).map(|moment| moment.date);
        // The inner `None` is a date that no ID can show.
        let date = self.when(row).map(|when| match when {
            When::Day(day) => day.showable().ok(),
            When::Local(local) => of_local(local),
            When::Instant(instant) => of_local(counter.zone().local(instant)),
        });
        let period = |date: Option<Date>| Day::of(date.and_then(|date| terms.period(date)));
        Stored {
            day: date.flatten().map(Date::unix_days),
            is_in_other_period: date.is_some_and(|date| period(date) != counter.period),
            id,
        }
    }
}
