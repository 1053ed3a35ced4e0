//! The options of an attached column, and how its trigger stores them.
//!
//! A stored format: one trigger of an attachment lists the columns, the numbered one first, and
//! its arguments have the form `option=value`. They name a column by its place in that list, from
//! 1, so they stay right when a column is renamed and when a restore gives it another number.

use crate::error::{Error, Result};

/// What becomes of a value that the client gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Supplied {
    #[default]
    Follow,
    Refuse,
}

impl Supplied {
    pub const ALL: [Self; 2] = [Self::Follow, Self::Refuse];

    pub fn name(self) -> &'static str {
        ["follow", "refuse"][self as usize]
    }
}

/// What happens when a numbered row is deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnDelete {
    #[default]
    Record,
    Refuse,
    /// What `'refuse'` meant when 0.2.0 stored it.
    RefuseIfGapless,
}

impl OnDelete {
    pub const OFFERED: [Self; 2] = [Self::Record, Self::Refuse];
    const ALL: [Self; 3] = [Self::Record, Self::Refuse, Self::RefuseIfGapless];

    pub fn name(self) -> &'static str {
        if self == Self::Record { "record" } else { "refuse" }
    }

    fn stored(self) -> &'static str {
        ["record", "refuse_any", "refuse"][self as usize]
    }
}

/// What each of a list of columns is for, by its index. The numbered column has index 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roles {
    pub scopes: Vec<usize>,
    pub date: Option<usize>,
    pub when: Option<usize>,
}

impl Roles {
    /// Reads the arguments of `segid.assign`. Returns its generator, and its columns with their
    /// roles.
    pub fn of_assign(arguments: &[String]) -> Result<(String, Vec<String>, Self)> {
        let [column, generator, optional @ ..] = arguments else { return Err(wrong_count()) };
        if optional.len() > 2 {
            return Err(wrong_count());
        }
        let mut columns = vec![column.clone()];
        let mut add = |place: usize| {
            columns.push(optional.get(place).filter(|name| !name.trim().is_empty())?.clone());
            Some(columns.len() - 1)
        };
        let roles = Self { scopes: add(0).into_iter().collect(), date: add(1), when: None };
        Ok((generator.clone(), columns, roles))
    }
}

fn wrong_count() -> Box<Error> {
    Error::Trigger("takes two to four arguments").into()
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attachment {
    /// The first argument of each of its triggers, by which they find each other.
    pub key: String,
    pub generator: String,
    pub roles: Roles,
    /// As the column's type prints them.
    pub when_values: Vec<String>,
    pub at_commit: bool,
    pub supplied: Supplied,
    pub on_delete: OnDelete,
    pub in_order: bool,
}

impl Attachment {
    pub fn to_arguments(&self) -> Vec<String> {
        let Self { key, generator, roles, when_values, at_commit, supplied, on_delete, in_order } =
            self;
        let place = |option: &str, index: &usize| format!("{option}={}", index + 1);
        let mut arguments = vec![key.clone(), format!("generator={generator}")];
        arguments.extend(roles.scopes.iter().map(|index| place("scope_col", index)));
        arguments.extend(roles.date.iter().map(|index| place("date_col", index)));
        arguments.extend(roles.when.iter().map(|index| place("when_col", index)));
        arguments.extend(when_values.iter().map(|value| format!("when_value={value}")));
        arguments.push(format!("at_commit={at_commit}"));
        arguments.push(format!("supplied={}", supplied.name()));
        arguments.push(format!("on_delete={}", on_delete.stored()));
        arguments.extend(in_order.then(|| "in_order=true".into()));
        arguments
    }

    /// Reads the arguments of a trigger that lists this many columns. Anyone can write a trigger by
    /// hand, so they are checked.
    pub fn from_arguments(arguments: &[String], columns: usize) -> Result<Self> {
        Self::read(arguments, columns).ok_or_else(|| Error::BrokenAttachment.into())
    }

    fn read(arguments: &[String], columns: usize) -> Option<Self> {
        let (key, options) = arguments.split_first()?;
        let mut read = Self { key: key.clone(), ..Self::default() };
        for argument in options {
            let (option, value) = argument.split_once('=')?;
            let index = || value.parse().ok().filter(|place| (2..=columns).contains(place));
            let index = || index().map(|place| place - 1);
            match option {
                "generator" => read.generator = value.into(),
                "scope_col" => read.roles.scopes.push(index()?),
                "date_col" => read.roles.date = Some(index()?),
                "when_col" => read.roles.when = Some(index()?),
                "when_value" => read.when_values.push(value.into()),
                "at_commit" => read.at_commit = value.parse().ok()?,
                "supplied" => read.supplied = *Supplied::ALL.iter().find(|s| s.name() == value)?,
                "on_delete" => {
                    read.on_delete = *OnDelete::ALL.iter().find(|o| o.stored() == value)?
                }
                "in_order" => read.in_order = value.parse().ok()?,
                _ => return None,
            }
        }
        (columns > 0 && options.first()?.starts_with("generator=")).then_some(read)
    }
}

/// The scope that the values of the scope columns make, or `None` if one is NULL or empty.
pub fn join_scope(
    mut parts: impl ExactSizeIterator<Item = Option<String>>,
) -> Result<Option<String>> {
    if parts.len() <= 1 {
        let part = parts.next().flatten();
        return Ok(part.map(|part| part.trim().to_owned()).filter(|part| !part.is_empty()));
    }
    let parts = Vec::from_iter(parts);
    // Otherwise ('a/b', 'c') would share a counter with ('a', 'b/c').
    if let Some(part) = parts.iter().flatten().find(|part| part.contains('/')) {
        let hint = "With several scope columns, no value may hold \"/\", which joins them.";
        return Err(Error::option("a scope column", part, hint));
    }
    let trimmed = parts.iter().map(|part| Some(part.as_ref()?.trim()).filter(|p| !p.is_empty()));
    Ok(trimmed.collect::<Option<Vec<_>>>().map(|all| all.join("/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(texts: &[&str]) -> Vec<String> {
        texts.iter().map(|&text| text.into()).collect()
    }

    #[test]
    fn the_arguments_that_triggers_have_stored_keep_their_meaning() {
        let stored = texts(&[
            "key",
            "generator=a=b",
            "scope_col=2",
            "scope_col=3",
            "date_col=4",
            "when_col=4",
            "when_value=x=y",
            "when_value=",
            "at_commit=true",
            "supplied=refuse",
            "on_delete=refuse",
        ]);
        let attachment = Attachment {
            key: "key".into(),
            generator: "a=b".into(),
            roles: Roles { scopes: vec![1, 2], date: Some(3), when: Some(3) },
            when_values: texts(&["x=y", ""]),
            at_commit: true,
            supplied: Supplied::Refuse,
            on_delete: OnDelete::RefuseIfGapless,
            in_order: false,
        };
        assert_eq!(attachment.to_arguments(), stored);
        assert_eq!(Attachment::from_arguments(&stored, 4).unwrap(), attachment);
        assert!(Attachment::from_arguments(&stored, 3).is_err());
        let newer = Attachment { on_delete: OnDelete::Refuse, in_order: true, ..attachment };
        assert_eq!(newer.to_arguments()[10..], ["on_delete=refuse_any", "in_order=true"]);
        assert_eq!(Attachment::from_arguments(&newer.to_arguments(), 4).unwrap(), newer);
    }

    #[test]
    fn a_scope_needs_every_part_and_no_part_of_several_may_hold_the_separator() {
        let join = |parts: &[Option<&str>]| {
            join_scope(parts.iter().map(|part| part.map(String::from))).ok()
        };
        assert_eq!(join(&[Some(" a "), Some("b")]), Some(Some("a/b".into())));
        assert_eq!(join(&[Some("a/b")]), Some(Some("a/b".into())));
        assert_eq!(join(&[Some("a/b"), Some("c")]), None);
        for parts in [&[][..], &[None], &[Some(" ")], &[Some("a"), None], &[Some(""), Some("b")]] {
            assert_eq!(join(parts), Some(None));
        }
    }
}
