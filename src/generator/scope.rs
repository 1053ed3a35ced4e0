//! A generator as one scope has it, which may have settings of its own.

use super::compiled::Generator;
use super::settings::Settings;
use super::spec::Spec;
use crate::error::{Error, Result};
use crate::format::template::Field;

impl Generator {
    /// The generator as a scope with these settings has it.
    pub fn with_settings(&self, settings: &Settings) -> Result<Generator> {
        let unsupported = |why, hint| {
            Err(Error::Unsupported {
                function: "segid.alter_scope",
                name: self.name().into(),
                why,
                hint,
            }
            .into())
        };
        if !self.spec.scoped {
            return unsupported(
                "has no scopes",
                "Only a generator with scoped => true has settings for a scope.",
            );
        }
        if settings.own.format.is_some() && self.template.has(&Field::Scope) {
            let hint = "Its IDs differ across scopes, so no scope can have a format of its own.";
            return unsupported("shows {scope}", hint);
        }
        let (former_formats, history) = (settings.former_formats.clone(), settings.history.clone());
        let mut generator = Generator::compile(Spec {
            former_formats,
            history,
            ..self.proposal(&settings.own)?.spec
        })?;
        generator.settings = Some(settings.clone());
        Ok(generator)
    }
}
