//! An attachment as one of its triggers finds it.

use std::cell::RefCell;
use std::rc::Rc;

use super::attachment::Attachment;
use super::facts::Source;
use super::fields::{Fields, StoredId};
use super::numbered::Numbered;
use super::reading::Unread;
use crate::catalog::generators::Definition;
use crate::catalog::journal::{Action, Entry};
use crate::catalog::{definitions, privileges};
use crate::draw::open_generator::OpenGenerator;
use crate::draw::usable;
use crate::error::{Error, Result};
use crate::generator::{Generator, Spelling};
use crate::pg::cache::Cache;
use crate::pg::datum::Day;
use crate::pg::row::Cells;
use crate::pg::trigger::Trigger;
use crate::pg::trigger_list::{self, Listed};
use crate::pg::user_table::Table;
use crate::pg::{Oid, invalidation, rights};

pub struct Plan {
    pub attachment: Attachment,
    /// The table that was attached. The trigger may be on one of its partitions.
    pub table: Table,
    /// The table or partition that the trigger is on.
    pub fired_on: Table,
    pub owner: Oid,
    /// In the rows of the trigger's table.
    pub fields: Fields,
    /// In the arguments that the condition of the trigger `stored` passes.
    pub listed: Fields,
    /// The open generator of the last row that was numbered.
    pub last_open: RefCell<Option<Rc<OpenGenerator>>>,
}

impl Plan {
    pub fn of(trigger: &Trigger) -> Result<Rc<Self>> {
        /// By the OID of the trigger.
        static CACHE: Cache<u32, Rc<Plan>> = Cache::new(invalidation::schema_version, 4096);
        CACHE.get(trigger.oid().into(), |_| Self::read(trigger).map(Rc::new))
    }

    /// Anyone can write these triggers by hand, and a restore makes them one by one. If `stored` did not
    /// fire after `number`, every row would get the same number.
    fn read(trigger: &Trigger) -> Result<Self> {
        let (own, all) =
            (trigger.listed(), trigger_list::calling(trigger.table(), trigger.function()));
        let siblings = || all.iter().filter(|other| other.key() == own.key());
        let options = siblings().find(|other| has_options(other)).ok_or(Error::BrokenAttachment)?;
        let is_stored_in_step =
            siblings().any(|other| other.fires_after_each_insert_and_update() && other.is_enabled);
        let has_rival = all.iter().any(|other| {
            has_options(other)
                && other.key() != own.key()
                && other.columns.first() == options.columns.first()
        });
        if has_rival || (trigger.new_row().is_some() && !is_stored_in_step) {
            return Err(Error::BrokenAttachment.into());
        }

        let attachment = Attachment::from_arguments(&options.arguments, options.columns.len())?;
        let columns = options.columns.iter().map(|&number| trigger.table().column_numbered(number));
        let fields = Fields::new(columns.collect::<Result<_>>()?, attachment.roles.clone())?
            .refuse_generated()?
            .attached_to(&attachment.generator);
        let (mut table, mut is_copy) = (trigger.table(), options.is_copy);
        while is_copy && let Some(parent) = table.parent() {
            table = parent;
            let above = trigger_list::calling(table, trigger.function());
            is_copy = above.iter().any(|other| other.key() == own.key() && other.is_copy);
        }
        Self::new(attachment, table, trigger.table(), fields)
    }

    /// As a trigger on `part` would find it, which is the attached table or a partition.
    pub fn of_column(one: &Numbered, part: Table) -> Result<Self> {
        Self::new(one.attachment.clone(), one.table, part, one.fields(part)?)
    }

    fn new(attachment: Attachment, table: Table, fired_on: Table, fields: Fields) -> Result<Self> {
        let (owner, listed) = (table.owner()?, fields.listed());
        Ok(Self {
            attachment,
            table,
            fired_on,
            owner,
            fields,
            listed,
            last_open: RefCell::new(None),
        })
    }

    /// The generator, which is never created on first use.
    pub fn definition(&self) -> Result<Rc<Definition>> {
        usable::for_column(&self.attachment.generator)
    }

    /// The generator if it is gapless, since only then does anyone keep track of its numbers.
    pub fn gapless_definition(&self) -> Result<Option<Rc<Definition>>> {
        let found = definitions::find(&self.attachment.generator)?;
        Ok(found.filter(|definition| definition.generator.spec.gapless))
    }

    pub fn is_due(&self, fields: &Fields, row: &dyn Cells) -> bool {
        fields.is_due(row, &self.attachment.when_values)
    }

    /// The ID of a row, unless it has none or only a placeholder.
    pub fn held_by(&self, fields: &Fields, row: &dyn Cells) -> Result<Option<StoredId>> {
        let Some(stored) = fields.stored_id(row) else { return Ok(None) };
        let is_placeholder = !self.is_due(fields, row) && self.is_foreign(&stored)?;
        Ok((!is_placeholder).then_some(stored))
    }

    /// Whether a value is no ID of the generator, in any of its series.
    pub fn is_foreign(&self, stored: &StoredId) -> Result<bool> {
        let Some(base) = usable::for_reading(&self.attachment.generator)? else { return Ok(false) };
        Ok(matches!(self.fields.read(&base, stored, Spelling::Padded)?, Err(Unread::Foreign)))
    }

    /// The rows of the trigger's own table, as its owner reads them.
    pub fn rows(&self) -> Result<Source> {
        let mut source = Source::numbered_rows(self.fired_on, &self.fields, None)?;
        source.reader = Some(self.fired_on.owner()?);
        source.when_values = self.attachment.when_values.clone();
        Ok(source)
    }

    /// Refuses unless the table's owner may manage the generator, and may draw from it.
    pub fn require_managing_owner(&self, generator: &Generator) -> Result<()> {
        rights::acting_as(self.owner, || {
            let table = || self.table.quoted().unwrap_or_default();
            privileges::require_manager_of(generator.name(), "manage")
                .map_err(|_| Error::OwnerNotManager { table: table() })?;
            privileges::require_usage(generator)
        })
    }

    /// Begins an entry of the journal. `note` gets the name of the table.
    pub fn entry<'a>(
        &self,
        action: Action,
        generator: &'a Generator,
        (scope, period): (&'a str, Day),
        note: impl FnOnce(&str) -> String,
    ) -> Result<Entry<'a>> {
        self.require_managing_owner(generator)?;
        Ok(Entry::new(action, &generator.spec, scope, period, note(&self.table.quoted()?)))
    }

    /// The numbered column, for a message.
    pub fn describe(&self) -> String {
        self.fields.describe(self.table)
    }
}

/// The other triggers have the key as their only argument.
pub fn has_options(trigger: &Listed) -> bool {
    trigger.arguments.len() > 1
}
