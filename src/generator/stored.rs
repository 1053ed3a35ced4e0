//! The values of options, as columns and arguments carry them.

use crate::error::{Error, Result};
use crate::hash::Digest;
use crate::number::Value;
use crate::time::Duration;
use crate::time::calendar::Reset;

/// A value of one of the SQL types that options have. `None` is NULL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell {
    Text(Option<String>),
    Number(Option<i64>),
    Flag(Option<bool>),
    Time(Option<Duration>),
}

impl Cell {
    pub fn is_null(&self) -> bool {
        *self == self.null()
    }

    /// The NULL of the same type.
    pub fn null(&self) -> Self {
        match self {
            Self::Text(_) => Self::Text(None),
            Self::Number(_) => Self::Number(None),
            Self::Flag(_) => Self::Flag(None),
            Self::Time(_) => Self::Time(None),
        }
    }

    pub(super) fn add_to(&self, digest: Digest) -> Digest {
        let digest = digest.number(self.is_null().into());
        match self {
            Self::Text(text) => digest.text(text.as_deref().unwrap_or_default()),
            Self::Number(number) => digest.number(number.unwrap_or_default()),
            Self::Flag(flag) => digest.number(flag.unwrap_or_default().into()),
            Self::Time(time) => digest.number(time.unwrap_or_default().micros()),
        }
    }
}

/// A type that an option can have.
pub trait Stored: Sized {
    const NULL: Cell;

    fn to_cell(&self) -> Cell;

    /// Returns `None` for NULL. The cell must be of the type of [`Self::NULL`].
    fn from_cell(option: &'static str, cell: Cell) -> Result<Option<Self>>;
}

macro_rules! stored {
    ($($type:ty: $variant:ident, $write:expr, $read:expr;)*) => {$(
        impl Stored for $type {
            const NULL: Cell = Cell::$variant(None);

            fn to_cell(&self) -> Cell {
                let write: fn(&Self) -> _ = $write;
                Cell::$variant(Some(write(self)))
            }

            fn from_cell(option: &'static str, cell: Cell) -> Result<Option<Self>> {
                let Cell::$variant(value) = cell else { unreachable!("{option} has another type") };
                let read: fn(&'static str, _) -> Result<Self> = $read;
                value.map(|value| read(option, value)).transpose()
            }
        }
    )*};
}

stored! {
    String: Text, String::clone, |_, text| Ok(text);
    i64: Number, |number| *number, |_, number| Ok(number);
    Value: Number, |value| value.0, |_, number| Ok(Value(number));
    bool: Flag, |flag| *flag, |_, flag| Ok(flag);
    Duration: Time, |time| *time, |_, time| Ok(time);
    Reset: Text, |reset| reset.name().to_owned(),
        |option, word: String| keyword(option, &word, &Reset::ALL, Reset::name);
    Overflow: Text, |overflow| overflow.name().to_owned(),
        |option, word: String| keyword(option, &word, &Overflow::ALL, Overflow::name);
}

impl<T: Stored> Stored for Option<T> {
    const NULL: Cell = T::NULL;

    fn to_cell(&self) -> Cell {
        self.as_ref().map_or(T::NULL, T::to_cell)
    }

    fn from_cell(option: &'static str, cell: Cell) -> Result<Option<Self>> {
        Ok(T::from_cell(option, cell)?.map(Some))
    }
}

/// Finds the choice that `given` names, whatever its letter case and outer spaces.
pub fn keyword<T: Copy>(
    option: &'static str,
    given: &str,
    choices: &[T],
    name: fn(T) -> &'static str,
) -> Result<T> {
    let word = given.trim().replace([' ', '-'], "_");
    choices.iter().copied().find(|&c| name(c).eq_ignore_ascii_case(&word)).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&c| format!("'{}'", name(c))).collect();
        Error::option(option, given, format!("Use one of {}.", names.join(", ")))
    })
}

/// What happens when a counter outgrows its padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    Cycle,
    Widen,
    Error,
}

impl Overflow {
    pub const ALL: [Self; 3] = [Self::Cycle, Self::Widen, Self::Error];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cycle => "cycle",
            Self::Widen => "widen",
            Self::Error => "error",
        }
    }
}
