//! The types of argument that pgrx does not know.

use std::fmt;
use std::ops::Deref;

use pgrx::callconv::{Arg, ArgAbi};

use super::call::Call;
use crate::error::{Error, Result};
use crate::number::{Position, Value};
use crate::pg::datum::{Day, FromDatum, Name, Regclass, Uuid, show};
use crate::pg::row::Cells;
use crate::time::Instant;

/// Refuses NULL for the argument of this name.
pub fn required<T>(given: Option<T>, name: &'static str) -> Result<T> {
    given.ok_or_else(|| Error::Null(name).into())
}

/// A `text`, in UTF-8 whatever the database's encoding.
pub struct Text(pub String);

/// A scope, as its type prints it. SQL overloads the argument for three types.
pub struct Scope(String);

pub struct Texts(pub Vec<Option<String>>);

pub struct Names(pub Vec<Option<Name>>);

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Deref for Scope {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

macro_rules! arguments {
    ($($type:ident: $sql:literal = |$datum:ident, $declared:pat_param| $read:expr;)*) => {$(
        pgrx::impl_sql_translatable!($type, $sql);

        // SAFETY: each entry of the table below reads the type that it names.
        unsafe impl<'call> ArgAbi<'call> for $type {
            unsafe fn unbox_arg_unchecked(argument: Arg<'_, 'call>) -> Self {
                let index = argument.index();
                // SAFETY: the function was declared with this type.
                unsafe {
                    let call = argument.unbox_unchecked::<Call>();
                    let (datum, $declared) = (call.datum(index), || call.field(index as i32 + 1).1);
                    let $datum = datum.expect("only a STRICT function takes it without an Option");
                    $read
                }
            }
        }
    )*};
}

arguments! {
    Text: "text" = |datum, _| Text(String::from_datum(datum));
    Scope: "text" = |datum, kind| Scope(show(datum, kind()));
    Texts: "text[]" = |datum, _| Texts(Vec::from_datum(datum));
    Names: "name[]" = |datum, _| Names(Vec::from_datum(datum));
    Name: "name" = |datum, _| Name::from_datum(datum);
    Regclass: "regclass" = |datum, _| Regclass::from_datum(datum);
    Value: "bigint" = |datum, _| Value::from_datum(datum);
    Position: "bigint" = |datum, _| Position::from_datum(datum);
    Day: "date" = |datum, _| Day::from_datum(datum);
    Instant: "timestamptz" = |datum, _| Instant::from_datum(datum);
    Uuid: "uuid" = |datum, _| Uuid::from_datum(datum);
}
