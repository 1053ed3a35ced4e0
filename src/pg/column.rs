//! The tables and columns of users.

use pgrx::pg_sys::{self, Oid};

use super::{text, transaction};
use crate::error::{Error, Result, excerpt};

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

#[derive(Clone, Copy)]
pub struct Table(pub(super) Oid);

impl Table {
    pub fn with_oid(oid: Oid) -> Result<Self> {
        transaction::assert_open();
        // SAFETY: a catalog lookup, which returns 0 for an unknown OID.
        match unsafe { pg_sys::get_rel_relkind(oid) } as u8 {
            0 => Err(Error::UnknownTable(oid.into()).into()),
            pg_sys::RELKIND_RELATION | pg_sys::RELKIND_PARTITIONED_TABLE => Ok(Self(oid)),
            _ => Err(Error::NotATable(Self(oid).quoted()?).into()),
        }
    }

    /// Its name as SQL, with its schema.
    pub fn quoted(self) -> Result<String> {
        transaction::assert_open();
        // SAFETY: the lookups return C strings, or NULL if the table was dropped meanwhile.
        unsafe {
            let schema = pg_sys::get_namespace_name(pg_sys::get_rel_namespace(self.0));
            let name = pg_sys::get_rel_name(self.0);
            if schema.is_null() || name.is_null() {
                return Err(Error::UnknownTable(self.0.into()).into());
            }
            Ok(text::from_c(pg_sys::quote_qualified_identifier(schema, name)))
        }
    }

    /// Whether row security applies to the caller.
    pub fn hides_rows(self) -> bool {
        transaction::assert_open();
        // SAFETY: a catalog lookup.
        let verdict = unsafe { pg_sys::check_enable_rls(self.0, Oid::INVALID, true) };
        verdict == pg_sys::CheckEnableRlsResult::RLS_ENABLED as i32
    }

    /// The column of this name. If there is none, letter case and outer spaces are forgiven.
    pub fn column(self, name: &str) -> Result<Column> {
        transaction::assert_open();
        let found =
            [name, name.trim(), &name.trim().to_ascii_lowercase()].into_iter().find_map(|name| {
                let encoded = Some(text::encode(name))
                    .filter(|name| name.count_bytes() < pg_sys::NAMEDATALEN as usize)?;
                // SAFETY: a catalog lookup.
                let number = unsafe { pg_sys::get_attnum(self.0, encoded.as_ptr()) };
                (number > 0).then(|| (name.to_owned(), number))
            });
        let Some((name, number)) = found else {
            return Err(
                Error::UnknownColumn { table: self.quoted()?, column: excerpt(name) }.into()
            );
        };
        let (mut declared, mut modifier, mut collation) = (Oid::INVALID, -1, Oid::INVALID);
        let (mut category, mut is_preferred) = (0, false);
        // SAFETY: catalog lookups of a column that exists, and of its type.
        let base = unsafe {
            pg_sys::get_atttypetypmodcoll(
                self.0,
                number,
                &mut declared,
                &mut modifier,
                &mut collation,
            );
            pg_sys::get_type_category_preferred(declared, &mut category, &mut is_preferred);
            pg_sys::getBaseType(declared)
        };
        let kind = match base {
            pg_sys::INT2OID | pg_sys::INT4OID | pg_sys::INT8OID => Kind::Integer,
            pg_sys::DATEOID => Kind::Date,
            pg_sys::TIMESTAMPOID => Kind::Timestamp,
            pg_sys::TIMESTAMPTZOID => Kind::TimestampTz,
            _ if category as u8 == pg_sys::TYPCATEGORY_STRING => Kind::Text,
            pg_sys::UUIDOID | pg_sys::NUMERICOID | pg_sys::BOOLOID => Kind::Label,
            _ if category as u8 == pg_sys::TYPCATEGORY_ENUM => Kind::Label,
            _ => Kind::Other,
        };
        // SAFETY: a catalog lookup of a column that exists.
        let is_generated = unsafe { pg_sys::get_attgenerated(self.0, number) } != 0;
        Ok(Column { name, kind, is_generated, number: number.into(), declared, base, modifier })
    }
}

pub struct Column {
    pub name: String,
    pub kind: Kind,
    pub is_generated: bool,
    pub(super) number: i32,
    pub(super) declared: Oid,
    pub(super) base: Oid,
    pub(super) modifier: i32,
}

impl Column {
    /// Its name as SQL.
    pub fn quoted(&self) -> String {
        format!("\"{}\"", self.name.replace('"', "\"\""))
    }

    /// Refuses a column that cannot hold an ID.
    pub fn for_ids(self) -> Result<Self> {
        self.of_kind(&[Kind::Text, Kind::Integer], "a text or integer type")
    }

    /// Refuses a type such as `date`, whose text would name two counters under two `DateStyle`s.
    pub fn for_scopes(self) -> Result<Self> {
        self.of_kind(
            &[Kind::Text, Kind::Integer, Kind::Label],
            "a text, number, uuid, boolean or enum type",
        )
    }

    pub fn for_dates(self) -> Result<Self> {
        self.of_kind(
            &[Kind::Date, Kind::Timestamp, Kind::TimestampTz],
            "type date, timestamp or timestamptz",
        )
    }

    fn of_kind(self, kinds: &[Kind], wanted: &'static str) -> Result<Self> {
        if kinds.contains(&self.kind) {
            return Ok(self);
        }
        transaction::assert_open();
        // SAFETY: the type exists, and its name is a C string.
        let found = unsafe { text::from_c(pg_sys::format_type_be(self.declared)) };
        Err(Error::ColumnType { column: self.name, found, wanted }.into())
    }
}
