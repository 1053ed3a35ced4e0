//! The columns of users' tables, and their values in a row.

use pgrx::pg_sys::{self, Datum, Oid, SysCacheIdentifier};

use super::datum::{Day, FromDatum, show};
use super::report::faithfully;
use super::row::Cells;
use super::{text, transaction};
use crate::error::{Error, Result};
use crate::generator::looks_like_uuid;
use crate::time::{Duration, Instant, LocalTime};

/// The types that segid tells apart. A domain counts as its base type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Integer,
    /// Another type that prints alike whatever the settings.
    Label,
    Date,
    Timestamp,
    TimestampTz,
    Other,
}

/// The value of a column that dates a row.
#[derive(PartialEq, Eq)]
pub enum When {
    Day(Day),
    /// A `timestamp`, as a local time.
    Local(LocalTime),
    Instant(Instant),
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub is_generated: bool,
    pub is_nullable: bool,
    kind: Kind,
    pub(super) number: i32,
    declared: Oid,
    base: Oid,
    /// The type modifier of the column or of its domain, or -1 if there is none.
    modifier: i32,
    collation: Oid,
}

impl Column {
    /// `None` if the table has no ordinary column of this number.
    pub(super) fn find(table: Oid, number: i16) -> Option<Self> {
        transaction::assert_open();
        // SAFETY: these are catalog lookups. Each row is copied while it is pinned.
        unsafe {
            let row = pg_sys::SearchSysCacheAttNum(table, Some(number).filter(|&n| n > 0)?);
            let column =
                *pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_attribute>(row).as_ref()?;
            pg_sys::ReleaseSysCache(row);
            let (mut base, mut is_nullable) = (column.atttypid, !column.attnotnull);
            let mut modifier = column.atttypmod;
            let category = loop {
                let row = pg_sys::SearchSysCache1(SysCacheIdentifier::TYPEOID as i32, base.into());
                let kind =
                    *pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_type>(row).as_ref()?;
                pg_sys::ReleaseSysCache(row);
                is_nullable &= !kind.typnotnull;
                modifier = modifier.max(kind.typtypmod);
                if kind.typbasetype == Oid::INVALID {
                    break kind.typcategory as u8;
                }
                base = kind.typbasetype;
            };
            Some(Self {
                name: text::from_c(column.attname.data.as_ptr()),
                is_generated: column.attgenerated != 0,
                is_nullable,
                kind: kind_of(base, category),
                number: number.into(),
                declared: column.atttypid,
                base,
                modifier,
                collation: column.attcollation,
            })
        }
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn number(&self) -> i32 {
        self.number
    }

    /// Its name as SQL.
    pub fn quoted(&self) -> String {
        text::identifier(&self.name)
    }

    /// The same column, at this index of another row.
    pub fn at(&self, index: usize) -> Self {
        Self { number: index as i32 + 1, ..self.clone() }
    }

    /// The column that a query makes of it with `::text`.
    pub fn cast_to_text(&self) -> Self {
        let (declared, base) = (pg_sys::TEXTOID, pg_sys::TEXTOID);
        Self { kind: Kind::Text, declared, base, modifier: -1, ..self.clone() }
    }

    /// Refuses a column that cannot hold an ID.
    pub fn require_id_type(&self) -> Result<()> {
        self.require(&[Kind::Text, Kind::Integer], "a text or integer type")
    }

    /// Whether this ID is within the length or the range of the column's type.
    pub fn has_room_for(&self, id: &str) -> bool {
        match self.base {
            pg_sys::INT2OID => id.parse::<i16>().is_ok(),
            pg_sys::INT4OID => id.parse::<i32>().is_ok(),
            pg_sys::INT8OID => id.parse::<i64>().is_ok(),
            // The modifier of these types is their length plus the size of a header.
            pg_sys::VARCHAROID | pg_sys::BPCHAROID => usize::try_from(self.modifier)
                .map_or(true, |modifier| id.chars().count() + pg_sys::VARHDRSZ <= modifier),
            _ => true,
        }
    }

    /// Refuses a type such as `date`, whose text would name two counters under two `DateStyle`s.
    pub fn require_label_type(&self) -> Result<()> {
        let kinds = [Kind::Text, Kind::Integer, Kind::Label];
        self.require(&kinds, "a text, number, uuid, boolean or enum type")
    }

    /// Refuses a type such as `citext`, whose equal values can print differently.
    pub fn require_one_spelling(&self) -> Result<()> {
        transaction::assert_open();
        let has_one = match self.base {
            pg_sys::TEXTOID | pg_sys::VARCHAROID | pg_sys::BPCHAROID | pg_sys::NAMEOID => {
                // SAFETY: a catalog lookup. A column of these types has a collation.
                unsafe { pg_sys::get_collation_isdeterministic(self.collation) }
            }
            pg_sys::NUMERICOID => self.modifier >= 0,
            _ => self.kind != Kind::Text,
        };
        let wanted = "a type whose equal values print alike, such as text with a deterministic \
                      collation, or numeric with a scale";
        if has_one { Ok(()) } else { self.require(&[], wanted) }
    }

    pub fn require_date_type(&self) -> Result<()> {
        let kinds = [Kind::Date, Kind::Timestamp, Kind::TimestampTz];
        self.require(&kinds, "type date, timestamp or timestamptz")
    }

    fn require(&self, kinds: &[Kind], wanted: &'static str) -> Result<()> {
        if kinds.contains(&self.kind) {
            return Ok(());
        }
        transaction::assert_open();
        // SAFETY: the type exists, and its name is a C string.
        let found = unsafe { text::from_c(pg_sys::format_type_be(self.declared)) };
        Err(Error::ColumnType { column: self.name.clone(), found, wanted }.into())
    }

    /// Whether the row has a column of this type in this place. Reading any other row panics.
    pub fn is_in(&self, row: &dyn Cells) -> bool {
        row.field(self.number).1 == self.declared
    }

    pub(super) fn datum(&self, row: &dyn Cells) -> Option<Datum> {
        let (datum, kind) = row.field(self.number);
        assert_eq!(kind, self.declared, "the column is of another table");
        datum
    }

    /// Its value as its type prints it, but without the padding of `char(n)`.
    pub fn text(&self, row: &dyn Cells) -> Option<String> {
        // SAFETY: `datum` has compared the types.
        self.datum(row).map(|datum| unsafe { self.print(datum) })
    }

    /// What [`Self::text`] would give for this input. Its type raises an error if it is invalid.
    pub fn printed(&self, input: &str) -> Result<String> {
        // SAFETY: the datum is of the column's type.
        self.input(input).map(|datum| unsafe { self.print(datum) })
    }

    /// # Safety
    /// `datum` must be of the column's type.
    unsafe fn print(&self, datum: Datum) -> String {
        // SAFETY: the caller's promise. The three kinds of string are stored alike.
        unsafe {
            match self.base {
                pg_sys::TEXTOID | pg_sys::VARCHAROID => String::from_datum(datum),
                pg_sys::BPCHAROID => String::from_datum(datum).trim_end_matches(' ').into(),
                pg_sys::INT8OID => i64::from_datum(datum).to_string(),
                pg_sys::INT4OID => (datum.value() as i32).to_string(),
                _ => show(datum, self.declared),
            }
        }
    }

    /// A datum of the column's type in the current memory context, by that type's rules.
    pub(super) fn input(&self, value: &str) -> Result<Datum> {
        let plain = match self.declared {
            pg_sys::TEXTOID => Some(text::datum(value.as_bytes())?),
            pg_sys::INT8OID => value.parse::<i64>().ok().map(Datum::from),
            pg_sys::INT4OID => value.parse::<i32>().ok().map(Datum::from),
            _ => None,
        };
        if let Some(datum) = plain {
            return Ok(datum);
        }
        transaction::assert_open();
        let (value, mut function, mut parameter) =
            (text::encode(value), Oid::INVALID, Oid::INVALID);
        // SAFETY: the function is the input function of the type, and only reads the C string.
        unsafe {
            pg_sys::getTypeInputInfo(self.declared, &mut function, &mut parameter);
            let text = value.as_ptr().cast_mut();
            Ok(faithfully(|| {
                pg_sys::OidInputFunctionCall(function, text, parameter, self.modifier)
            }))
        }
    }

    /// An SQL condition that the column prints as `value`. It can use an index on the usual types.
    /// Text may have what typing and pasting leave around it.
    pub fn equals(&self, value: &str) -> String {
        const AROUND: [&str; 8] = ["", " ", "  ", "   ", "\t", "\n", "\r", "\r\n"];
        let is_comparable = self.base == pg_sys::UUIDOID && looks_like_uuid(value);
        let (column, literal) = (self.quoted(), text::literal(value));
        match value.parse::<i64>() {
            Ok(number) if self.kind == Kind::Integer => format!("{column} = {number}"),
            _ if self.kind == Kind::Text => {
                let spaced =
                    |before| AROUND.map(|after| text::literal(&[before, value, after].concat()));
                format!("{column} IN ({})", AROUND.map(spaced).concat().join(", "))
            }
            _ if is_comparable => format!("{column} = {literal}"),
            _ => format!("pg_catalog.format('%s', {column}) = {literal}"),
        }
    }

    /// As [`Self::equals`], but it also holds for text with any spaces around it, and may for other text.
    pub fn resembles(&self, value: &str) -> String {
        match self.kind {
            Kind::Text => format!(
                "pg_catalog.strpos({}::pg_catalog.text COLLATE \"C\", {}) > 0",
                self.quoted(),
                text::literal(value)
            ),
            _ => self.equals(value),
        }
    }

    /// For a boolean, whether it is true. For any other type, whether it is not NULL.
    pub fn is_true_or_not_null(&self, row: &dyn Cells) -> bool {
        self.datum(row)
            .is_some_and(|datum| self.base != pg_sys::BOOLOID || datum.value() as u8 != 0)
    }

    pub fn when(&self, row: &dyn Cells) -> Option<When> {
        let datum = self.datum(row)?;
        // SAFETY: `datum` has compared the types. Both kinds of timestamp are stored alike.
        unsafe {
            match self.kind {
                Kind::Date => Some(When::Day(Day::from_datum(datum))),
                Kind::Timestamp => {
                    Some(When::Local(Instant::from_datum(datum).to_local(Duration::ZERO)))
                }
                Kind::TimestampTz => Some(When::Instant(Instant::from_datum(datum))),
                _ => None,
            }
        }
    }
}

fn kind_of(base: Oid, category: u8) -> Kind {
    match base {
        pg_sys::INT2OID | pg_sys::INT4OID | pg_sys::INT8OID => Kind::Integer,
        pg_sys::DATEOID => Kind::Date,
        pg_sys::TIMESTAMPOID => Kind::Timestamp,
        pg_sys::TIMESTAMPTZOID => Kind::TimestampTz,
        _ if category == pg_sys::TYPCATEGORY_STRING => Kind::Text,
        pg_sys::UUIDOID | pg_sys::NUMERICOID | pg_sys::BOOLOID => Kind::Label,
        _ if category == pg_sys::TYPCATEGORY_ENUM => Kind::Label,
        _ => Kind::Other,
    }
}
