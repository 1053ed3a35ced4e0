//! Finding a generator that this database may draw from.

use std::rc::Rc;

use crate::catalog::generators::{Definition, Origin};
use crate::catalog::{Catalog, default_zone, definitions};
use crate::error::{Error, Result};
use crate::generator::{Generator, looks_like_prefix};
use crate::hub::member;
use crate::pg::{settings, standby, transaction};
use crate::worker::attempts::Attempts;

/// Returns a generator that this database may draw from. An unknown name that looks like a prefix
/// is created. A member asks its hub before it refuses.
pub fn for_drawing(name: &str) -> Result<Rc<Definition>> {
    usable(name, settings::auto_create() && looks_like_prefix(name))
}

/// As [`for_drawing`], but a prefix is only shown as it would be created.
pub fn for_peeking(name: &str) -> Result<Rc<Definition>> {
    let catalog = Catalog::get()?;
    let would_be_created =
        settings::auto_create() && looks_like_prefix(name) && !catalog.is_member();
    if !would_be_created || definitions::find(name)?.is_some() {
        return for_column(name);
    }
    let servers = catalog.servers(settings::has_node_id());
    let generator = Generator::for_prefix(name, &default_zone::name(&catalog)?, servers)?;
    Definition::new(generator, Origin::Local, false).map(Rc::new)
}

/// As [`for_drawing`], but no prefix is created.
pub fn for_column(name: &str) -> Result<Rc<Definition>> {
    usable(name, false)
}

/// A generator whose IDs are only to be read. A member asks its hub for one that it does not know.
pub fn for_reading(name: &str) -> Result<Option<Rc<Definition>>> {
    if let Some(found) = definitions::find(name)? {
        return Ok(Some(found));
    }
    let (catalog, mut attempts) = (Catalog::get()?, Attempts::default());
    let can_ask = catalog.is_member() && !standby::is_standby() && transaction::can_attempt();
    while can_ask && !attempts.define(&catalog, name, false)? {}
    definitions::find(name)
}

fn usable(name: &str, is_prefix: bool) -> Result<Rc<Definition>> {
    let (mut attempts, mut has_asked) = (Attempts::default(), false);
    loop {
        transaction::check_for_interrupts();
        let (found, catalog) = (definitions::find(name)?, Catalog::get()?);
        // A schema-only copy of a member would issue the same IDs as the hub.
        if !catalog.is_member() && member::is_linked() {
            return Err(Error::NotJoined { name: name.into() }.into());
        }
        let may_create = found.is_none() && is_prefix;
        let refusal = match found {
            None => Error::UnknownGenerator(name.into()),
            Some(definition) => match refusal(&catalog, &definition) {
                None => return Ok(definition),
                Some(refusal) => refusal,
            },
        };
        let can_define = if catalog.is_member() { !has_asked } else { may_create };
        if !can_define {
            return Err(refusal.into());
        }
        has_asked = attempts.define(&catalog, name, may_create)?;
    }
}

/// Why this database may not draw from a generator, if it may not.
pub fn refusal(catalog: &Catalog, definition: &Definition) -> Option<Error> {
    let (generator, name) = (&definition.generator, definition.generator.name().to_owned());
    Some(match (catalog.is_member(), definition.origin) {
        (false, Origin::Local) => return None,
        (true, Origin::Hub) if generator.spec.gapless => {
            Error::OnMember(format!("draw from gapless generator \"{name}\""))
        }
        (true, Origin::Hub) if !generator.is_shareable() => Error::NotShareable { name },
        (true, Origin::Hub) => return None,
        _ => Error::Retired { name },
    })
}
