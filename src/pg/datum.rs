//! Rust's values as SQL's, and back.

use std::fmt;

use pgrx::pg_sys::{self, Datum, Oid};

use super::text;
use crate::error::Result;
use crate::format::calendar::{DAY, Date};

/// PostgreSQL counts from 2000.
const EPOCH_DAYS: i64 = 10_957;

/// Any `date`, infinite ones included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Day(i32);

impl Day {
    /// `-infinity`, the period of a counter that never resets.
    pub const NONE: Self = Self(i32::MIN);

    pub fn of(date: Option<Date>) -> Self {
        date.map_or(Self::NONE, |date| Self((date.unix_days() - EPOCH_DAYS) as i32))
    }

    pub fn date(self) -> Option<Date> {
        Date::from_unix_days(self.number() + EPOCH_DAYS)
    }

    pub fn number(self) -> i64 {
        self.0.into()
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the datum is a date.
        f.write_str(&unsafe { show(self.0.into(), pg_sys::DATEOID) })
    }
}

/// A `timestamptz`, in microseconds since 1970.
#[derive(Clone, Copy)]
pub struct Instant(pub i64);

/// An `interval`, in microseconds.
pub struct Interval(pub i64);

pub struct Uuid(pub [u8; 16]);

/// A value of type `name`.
pub struct Name(pub String);

/// A value as its type prints it.
///
/// # Safety
/// `datum` must be of type `kind`.
pub unsafe fn show(datum: Datum, kind: Oid) -> String {
    // SAFETY: the caller's promise.
    text::decode(&unsafe { output(datum, kind) })
}

/// [`show`], in the database's encoding.
///
/// # Safety
/// `datum` must be of type `kind`.
pub unsafe fn output(datum: Datum, kind: Oid) -> Vec<u8> {
    let (mut function, mut is_varlena) = (Oid::INVALID, false);
    // SAFETY: the caller's promise; an output function returns a C string.
    unsafe {
        pg_sys::getTypeOutputInfo(kind, &mut function, &mut is_varlena);
        std::ffi::CStr::from_ptr(pg_sys::OidOutputFunctionCall(function, datum)).to_bytes().into()
    }
}

/// A copy of `value` in the current memory context.
fn allocate<T>(value: T) -> Datum {
    // SAFETY: palloc returns that many bytes, aligned for any of PostgreSQL's types.
    unsafe {
        let pointer = pg_sys::palloc(size_of::<T>()).cast::<T>();
        pointer.write(value);
        pointer.into()
    }
}

pub trait ToDatum {
    /// `None` is NULL.
    fn to_datum(&self) -> Result<Option<Datum>>;
}

macro_rules! to_datum {
    ($($type:ty: |$value:ident| $datum:expr;)*) => {$(
        impl ToDatum for $type {
            #[inline]
            fn to_datum(&self) -> Result<Option<Datum>> {
                let $value = self;
                Ok(Some($datum))
            }
        }
    )*};
}

to_datum! {
    bool: |value| Datum::from(*value);
    i64: |value| Datum::from(*value);
    f64: |value| Datum::from(value.to_bits());
    &str: |value| text::datum(value.as_bytes())?;
    String: |value| text::datum(value.as_bytes())?;
    Day: |value| Datum::from(value.0);
    Instant: |value| Datum::from(value.0 - EPOCH_DAYS * DAY);
    Interval: |value| allocate(pg_sys::Interval { time: value.0, day: 0, month: 0 });
    Uuid: |value| allocate(value.0);
    Vec<String>: |value| text_array(value)?;
}

impl<T: ToDatum> ToDatum for Option<T> {
    fn to_datum(&self) -> Result<Option<Datum>> {
        self.as_ref().map_or(Ok(None), T::to_datum)
    }
}

const TEXT_ALIGNMENT: std::ffi::c_char = pg_sys::TYPALIGN_INT as _;

fn text_array(texts: &[String]) -> Result<Datum> {
    let mut items = texts.iter().map(|t| text::datum(t.as_bytes())).collect::<Result<Vec<_>>>()?;
    let (first, count) = (items.as_mut_ptr(), items.len() as i32);
    // SAFETY: the items are that many texts.
    Ok(unsafe { pg_sys::construct_array(first, count, pg_sys::TEXTOID, -1, false, TEXT_ALIGNMENT) }
        .into())
}

/// The datums of `values`, and which of them are NULL.
pub fn datums(values: &[&dyn ToDatum]) -> Result<(Vec<Datum>, Vec<bool>)> {
    let pair = |datum: Option<Datum>| (datum.unwrap_or(Datum::null()), datum.is_none());
    values.iter().map(|value| value.to_datum().map(pair)).collect()
}

pub trait FromDatum {
    const KIND: Oid;

    /// # Safety
    /// `datum` must be of type `KIND`.
    unsafe fn from_datum(datum: Datum) -> Self;
}

macro_rules! from_datum {
    ($($type:ty = $kind:ident: |$datum:ident| $value:expr;)*) => {$(
        impl FromDatum for $type {
            const KIND: Oid = pg_sys::$kind;

            #[inline]
            #[allow(unused_unsafe)]
            unsafe fn from_datum($datum: Datum) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $value }
            }
        }
    )*};
}

from_datum! {
    bool = BOOLOID: |datum| datum.value() as u8 != 0;
    i64 = INT8OID: |datum| datum.value() as i64;
    Oid = REGCLASSOID: |datum| Oid::from(datum.value() as u32);
    String = TEXTOID: |datum| text::decode(text::bytes(datum));
    Name = NAMEOID: |datum| Name(text::from_c(datum.cast_mut_ptr()));
    Day = DATEOID: |datum| Day(datum.value() as i32);
    Instant = TIMESTAMPTZOID: |datum| Instant((datum.value() as i64).saturating_add(EPOCH_DAYS * DAY));
    Vec<Option<String>> = TEXTARRAYOID: |datum| texts(datum);
}

/// # Safety
/// `datum` must be a `text[]`.
unsafe fn texts(datum: Datum) -> Vec<Option<String>> {
    let (mut items, mut nulls, mut count) = (std::ptr::null_mut(), std::ptr::null_mut(), 0);
    // SAFETY: the caller's promise. Both outputs have `count` entries.
    unsafe {
        let array = pg_sys::pg_detoast_datum(datum.cast_mut_ptr()).cast();
        pg_sys::deconstruct_array(
            array,
            pg_sys::TEXTOID,
            -1,
            false,
            TEXT_ALIGNMENT,
            &mut items,
            &mut nulls,
            &mut count,
        );
        let item = |i| (!*nulls.add(i)).then(|| String::from_datum(*items.add(i)));
        (0..count as usize).map(item).collect()
    }
}
