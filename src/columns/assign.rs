//! The trigger `segid.assign`.

use std::rc::Rc;

use super::attachment::Roles;
use super::catch_up;
use super::fields::Fields;
use crate::draw::open_generator::OpenGenerator;
use crate::draw::usable;
use crate::error::{Error, Result};
use crate::generator::clean_name;
use crate::pg::column::Kind;
use crate::pg::function::CallSite;
use crate::pg::transaction;
use crate::pg::trigger::{Trigger, TriggerResult};

/// The call site remembers the generator's name and the columns. Each partition has its own.
pub type Site<'call> = CallSite<'call, Rc<(String, Fields)>>;

pub fn assign<'call>(trigger: Trigger<'call>, site: Site<'call>) -> Result<TriggerResult<'call>> {
    let row = trigger
        .new_row()
        .ok_or(Error::Trigger("must fire for each row, before an insert or update"))?;
    let (name, fields) = &*site.recall_or(|| {
        let (name, columns, roles) = Roles::of_assign(&trigger.listed().arguments)?;
        let fields = Fields::named(trigger.table(), &columns, roles)?.refuse_generated()?;
        Ok(Rc::new((clean_name(Some(&name))?.into(), fields)))
    })?;
    if fields.id(&row).is_some() {
        return Ok(row.store());
    }

    transaction::require_writable("segid.assign")?;
    let scope = fields.scope(&row)?;
    loop {
        let date = fields.date(&row, || usable::for_drawing(name))?;
        let open = OpenGenerator::open(name, scope.as_deref(), date)?;
        catch_up::before_draw(open.generator(), None)?;
        let is_number = fields.numbered().kind() == Kind::Integer;
        if is_number {
            open.check_numeric()?;
        }
        if let Some(value) = open.next()? {
            return Ok(row.with(fields.numbered(), &open.render_text(value, is_number)?)?.store());
        }
    }
}
