//! Rust's values as SQL's, and back.

use std::fmt;

use pgrx::pg_sys::{self, Datum, Oid};

use super::{memory, text};
use crate::error::{Error, Result};
use crate::generator::Cell;
use crate::number::{Position, Value};
use crate::time::calendar::Date;
use crate::time::{DAY, Duration, Instant, MICROSECOND};

const _: () = assert!(size_of::<Datum>() == 8, "a bigint must fit in a datum");

/// PostgreSQL counts from 2000.
const EPOCH_DAYS: i64 = 10_957;
pub(super) const POSTGRES_EPOCH: i64 = EPOCH_DAYS * DAY.micros();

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

    /// The date, or an error if no ID can show it.
    pub fn showable(self) -> Result<Date> {
        let out_of_range = || Error::DateOutOfRange { what: "the date", value: self.to_string() };
        Ok(self.date().filter(|date| date.is_showable()).ok_or_else(out_of_range)?)
    }

    pub fn number(self) -> i64 {
        self.0.into()
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: the function takes a date and returns a C string. Unlike `show`, it reads no
        // catalog, so it needs no transaction.
        let shown: Option<&std::ffi::CStr> =
            unsafe { pgrx::direct_function_call(pg_sys::date_out, &[Some(self.0.into())]) };
        f.write_str(&shown.expect("it is never NULL").to_string_lossy())
    }
}

/// A `time`: the time since midnight.
pub struct TimeOfDay(pub Duration);

pub struct Uuid(pub [u8; 16]);

/// A `regclass`: the OID of a relation, which need not exist.
pub struct Regclass(pub Oid);

/// A value of type `name`.
pub struct Name(pub String);

/// A value as its type prints it.
///
/// # Safety
/// `datum` must be of type `kind`, and a transaction must be in progress.
pub unsafe fn show(datum: Datum, kind: Oid) -> String {
    let (mut function, mut is_varlena) = (Oid::INVALID, false);
    // SAFETY: the caller's promise; an output function returns a C string.
    unsafe {
        pg_sys::getTypeOutputInfo(kind, &mut function, &mut is_varlena);
        text::from_c(pg_sys::OidOutputFunctionCall(function, datum))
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

/// A Rust type that stands for one type of SQL.
///
/// # Safety
/// The type's [`ToDatum`] must make, and its [`FromDatum`] must read, datums of type `KIND`.
pub unsafe trait SqlType {
    const KIND: Oid;
}

/// A value that can be handed to PostgreSQL.
///
/// # Safety
/// `to_datum` must make a datum of the type that `kind` returns.
pub unsafe trait ToDatum {
    fn kind(&self) -> Oid;

    /// Returns `None` for NULL. A datum may point into the current memory context.
    fn to_datum(&self) -> Result<Option<Datum>>;
}

/// A value that can be read from PostgreSQL. It is a copy, so it outlives the datum.
pub trait FromDatum: SqlType {
    /// # Safety
    /// `datum` must be of type `KIND`.
    unsafe fn from_datum(datum: Datum) -> Self;
}

macro_rules! sql_types {
    ($($type:ty = $kind:ident {
        $(read: |$datum:ident| $read:expr,)?
        $(write: |$value:ident| $write:expr,)?
    })*) => {$(
        // SAFETY: each entry of the table below reads and writes the type that it names.
        unsafe impl SqlType for $type {
            const KIND: Oid = pg_sys::$kind;
        }

        $(impl FromDatum for $type {
            #[inline]
            #[allow(unused_unsafe)]
            unsafe fn from_datum($datum: Datum) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $read }
            }
        })?

        $(
            // SAFETY: as above.
            unsafe impl ToDatum for $type {
                fn kind(&self) -> Oid {
                    Self::KIND
                }

                #[inline]
                fn to_datum(&self) -> Result<Option<Datum>> {
                    let $value = self;
                    Ok(Some($write))
                }
            }
        )?
    )*};
}

// An entry here makes a type usable as a result, a column and a parameter of a query.
sql_types! {
    bool = BOOLOID {
        read: |datum| datum.value() as u8 != 0,
        write: |value| Datum::from(*value),
    }
    i64 = INT8OID {
        read: |datum| datum.value() as i64,
        write: |value| Datum::from(*value),
    }
    Position = INT8OID {
        read: |datum| Position(datum.value() as i64),
        write: |value| Datum::from(value.0),
    }
    Value = INT8OID {
        read: |datum| Value(datum.value() as i64),
        write: |value| Datum::from(value.0),
    }
    f64 = FLOAT8OID {
        write: |value| Datum::from(value.to_bits()),
    }
    Oid = OIDOID {
        read: |datum| Oid::from(datum.value() as u32),
        write: |value| Datum::from(*value),
    }
    Regclass = REGCLASSOID {
        read: |datum| Regclass(Oid::from_datum(datum)),
        write: |value| Datum::from(value.0),
    }
    &str = TEXTOID {
        write: |value| text::datum(value.as_bytes())?,
    }
    String = TEXTOID {
        read: |datum| text::decode(text::bytes(datum)),
        write: |value| text::datum(value.as_bytes())?,
    }
    Name = NAMEOID {
        read: |datum| Name(text::from_c(datum.cast_mut_ptr())),
        write: |value| name(&value.0),
    }
    Day = DATEOID {
        read: |datum| Day(datum.value() as i32),
        write: |value| Datum::from(value.0),
    }
    Instant = TIMESTAMPTZOID {
        read: |datum| Instant::from_micros((datum.value() as i64).saturating_add(POSTGRES_EPOCH)),
        write: |value| Datum::from(value.micros() - POSTGRES_EPOCH),
    }
    Duration = INTERVALOID {
        write: |value| allocate(pg_sys::Interval { time: value.micros(), day: 0, month: 0 }),
    }
    TimeOfDay = TIMEOID {
        read: |datum| TimeOfDay(datum.value() as i64 * MICROSECOND),
        write: |value| Datum::from(value.0.micros()),
    }
    Uuid = UUIDOID {
        read: |datum| Uuid(*datum.cast_mut_ptr()),
        write: |value| allocate(value.0),
    }
    Vec<String> = TEXTARRAYOID {
        write: |value| array(value)?,
    }
    Vec<Value> = INT8ARRAYOID {
        write: |value| array(value)?,
    }
    Vec<Option<String>> = TEXTARRAYOID {
        read: |datum| items(datum),
    }
    Vec<Option<Name>> = NAMEARRAYOID {
        read: |datum| items(datum),
    }
}

// SAFETY: it is NULL or a `T`.
unsafe impl<T: SqlType> SqlType for Option<T> {
    const KIND: Oid = T::KIND;
}

// SAFETY: as above.
unsafe impl<T: SqlType + ToDatum> ToDatum for Option<T> {
    fn kind(&self) -> Oid {
        T::KIND
    }

    fn to_datum(&self) -> Result<Option<Datum>> {
        self.as_ref().map_or(Ok(None), T::to_datum)
    }
}

// SAFETY: each variant makes a datum of the type that it names.
unsafe impl ToDatum for Cell {
    fn kind(&self) -> Oid {
        match self {
            Self::Text(_) => String::KIND,
            Self::Number(_) => i64::KIND,
            Self::Flag(_) => bool::KIND,
            Self::Time(_) => TimeOfDay::KIND,
        }
    }

    fn to_datum(&self) -> Result<Option<Datum>> {
        match self {
            Self::Text(text) => text.to_datum(),
            Self::Number(number) => number.to_datum(),
            Self::Flag(flag) => flag.to_datum(),
            Self::Time(time) => time.map(TimeOfDay).to_datum(),
        }
    }
}

/// The datums of `values`, and which of them are NULL. Panics unless they are of the types `kinds`.
pub fn datums(values: &[&dyn ToDatum], kinds: &[Oid]) -> Result<(Vec<Datum>, Vec<bool>)> {
    let given = values.iter().map(|value| value.kind());
    assert!(given.eq(kinds.iter().copied()), "the values are not of the declared types");
    let pair = |datum: Option<Datum>| (datum.unwrap_or(Datum::null()), datum.is_none());
    values.iter().map(|value| value.to_datum().map(pair)).collect()
}

fn name(name: &str) -> Datum {
    let (encoded, mut padded) = (text::encode(name), [0; pg_sys::NAMEDATALEN as usize]);
    padded[..encoded.as_bytes_with_nul().len()].copy_from_slice(encoded.as_bytes_with_nul());
    allocate(padded)
}

fn array<T: SqlType + ToDatum>(values: &[T]) -> Result<Datum> {
    let item = |value: &T| Ok(value.to_datum()?.expect("an item is never NULL"));
    let mut items = values.iter().map(item).collect::<Result<Vec<_>>>()?;
    let (first, count) = (items.as_mut_ptr(), items.len() as i32);
    let (mut length, mut is_by_value, mut alignment) = (0, false, 0);
    // SAFETY: the items are that many datums of this type.
    unsafe {
        pg_sys::get_typlenbyvalalign(T::KIND, &mut length, &mut is_by_value, &mut alignment);
        Ok(pg_sys::construct_array(first, count, T::KIND, length.into(), is_by_value, alignment)
            .into())
    }
}

/// The items of an array, however many dimensions it has.
///
/// # Safety
/// `datum` must be an array of `T::KIND`.
unsafe fn items<T: FromDatum>(datum: Datum) -> Vec<Option<T>> {
    let (mut length, mut is_by_value, mut alignment) = (0, false, 0);
    let (mut items, mut nulls, mut count) = (std::ptr::null_mut(), std::ptr::null_mut(), 0);
    // SAFETY: the caller's promise. Both outputs have `count` entries.
    unsafe {
        pg_sys::get_typlenbyvalalign(T::KIND, &mut length, &mut is_by_value, &mut alignment);
        pg_sys::deconstruct_array(
            pg_sys::pg_detoast_datum(datum.cast_mut_ptr()).cast(),
            T::KIND,
            length.into(),
            is_by_value,
            alignment,
            &mut items,
            &mut nulls,
            &mut count,
        );
        memory::require(count as usize * size_of::<Option<T>>());
        let item = |i| (!*nulls.add(i)).then(|| T::from_datum(*items.add(i)));
        (0..count as usize).map(item).collect()
    }
}
