//! The list of a generator's options, and all that follows from it.
//!
//! Each option is a field of [`Spec`] and of [`Options`], a column of `segid.generators`, and an
//! argument of `create_generator` and `alter_generator`, all under one name.

use super::stored::{Cell, Overflow, Stored};
use crate::error::{Error, Result};
use crate::hash::Digest;
use crate::number::Value;
use crate::time::Duration;
use crate::time::calendar::{Calendar, Reset};

macro_rules! options {
    ($($(#[$doc:meta])* $option:ident: $type:ty = $default:expr, $column:ident;)*) => {
        /// A row of `segid.generators`.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct Spec {
            pub name: String,
            /// Tells this generator from an earlier one of the same name.
            pub nonce: i64,
            /// Formats that IDs in users' tables may still have.
            pub former_formats: Vec<String>,
            /// What alterations have left behind, in the words of [`super::series`].
            pub history: Vec<String>,
            /// The owners of attached tables, where they have no other right to manage it.
            pub further_managers: Vec<String>,
            $($(#[$doc])* pub $option: $type,)*
        }

        /// The options that a caller gives, or that a scope sets. Each that is `None` stays as it is.
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct Options {
            $(pub $option: Option<$type>,)*
        }

        impl Spec {
            /// A generator with no past, whose options all have their defaults.
            pub fn new(name: &str, nonce: i64) -> Self {
                let (name, [former_formats, history, further_managers]) = (name.into(), Default::default());
                Self { name, nonce, former_formats, history, further_managers, $($option: $default,)* }
            }

            /// The name of each option, and what its column holds.
            pub fn columns(&self) -> Vec<(&'static str, Cell)> {
                let column = |cell: Cell, is_default, kind| match kind {
                    Column::NullByDefault if is_default => cell.null(),
                    _ => cell,
                };
                vec![$((
                    stringify!($option),
                    column(self.$option.to_cell(), self.$option == $default, Column::$column),
                ),)*]
            }

            /// Sets the options from their columns.
            pub fn read_columns(&mut self, column: impl Fn(&str, Cell) -> Cell) -> Result<()> {
                let options = Options::read(column)?;
                if false $(|| Column::$column == Column::NotNull && options.$option.is_none())* {
                    return Err(Error::Null("a column").into());
                }
                options.write_over(self);
                Ok(())
            }
        }

        impl Options {
            /// `cell` gets the name of each option with the NULL of its type, and returns its value.
            pub fn read(cell: impl Fn(&str, Cell) -> Cell) -> Result<Self> {
                Ok(Self {
                    $($option: Stored::from_cell(
                        stringify!($option),
                        cell(stringify!($option), <$type>::NULL),
                    )?,)*
                })
            }

            /// The value of the option of this name, which is NULL unless it is given.
            pub fn cell(&self, option: &str) -> Cell {
                match option {
                    $(stringify!($option) => self.$option.to_cell(),)*
                    _ => unreachable!("there is no option {option}"),
                }
            }

            pub(super) fn write_over(&self, spec: &mut Spec) {
                $(if let Some(value) = &self.$option {
                    spec.$option = value.clone();
                })*
            }
        }
    };
}

/// How an option's column stores it.
#[derive(PartialEq, Eq)]
enum Column {
    NotNull,
    /// It is NULL while the option has its default, as in a row that is older than the option.
    NullByDefault,
}

options! {
    /// Its default depends on whether several servers share the generator.
    format: String = String::new(), NotNull;
    reset: Reset = Reset::Never, NotNull;
    fiscal_start_month: i64 = 1, NotNull;
    /// Its default is a setting.
    time_zone: String = String::new(), NotNull;
    start: Value = Value(1), NotNull;
    /// Its default depends on the format.
    overflow: Overflow = Overflow::Widen, NotNull;
    max_length: Option<i64> = None, NullByDefault;
    step: i64 = 32, NotNull;
    cache: i64 = 1, NotNull;
    scoped: bool = false, NotNull;
    gapless: bool = false, NotNull;
    /// No caller chooses it: the argument `scramble` only says whether there is one.
    scramble_key: Option<i64> = None, NullByDefault;
    usage_role: Option<String> = None, NullByDefault;
    max_value: Option<Value> = None, NullByDefault;
    day_starts: Duration = Duration::ZERO, NullByDefault;
    fiscal_start_day: i64 = 1, NullByDefault;
    allow_repeats: bool = false, NullByDefault;
    manage_role: Option<String> = None, NullByDefault;
}

/// The `usage_role` that lets every role draw. PostgreSQL allows no role of this name.
pub const PUBLIC: &str = "public";

impl Spec {
    /// Whether some roles may not draw.
    pub fn is_restricted(&self) -> bool {
        self.usage_role.as_ref().map_or(self.gapless, |role| role != PUBLIC)
    }

    /// The options must have passed the rules.
    pub fn calendar(&self) -> Calendar {
        let fiscal_start = (self.fiscal_start_month as u32, self.fiscal_start_day as u32);
        Calendar { fiscal_start, day_starts: self.day_starts }
    }

    /// A hash that differs between any two versions of a definition, and agrees across servers.
    /// It is always compared under one name, and former formats do not affect a draw.
    pub(super) fn hash(&self) -> i64 {
        let past = Digest(self.nonce as u64).number(self.history.len() as i64);
        self.columns().iter().fold(past, |digest, (_, cell)| cell.add_to(digest)).0 as i64
    }
}
