//! The two horizon sequences, and their copy in `segid.horizons`.
//!
//! They hold milliseconds. Here, as everywhere, instants are in microseconds.

use std::ffi::CStr;

use super::Relation;
use crate::error::Result;
use crate::pg::spi::{INT, Statement, TEXT};
use crate::pg::{Oid, rights, wal};
use crate::shareable::Shareable;
use crate::time::calendar::MILLISECOND;

/// Later than any clock, and early enough to compute with.
const LATEST: i64 = 1 << 60;

#[derive(Clone, Copy, PartialEq, Eq, Shareable)]
pub enum Kind {
    /// Of snowflakes and UUIDs.
    Snowflake,
    /// Of the stamps of cycling IDs.
    Stamp,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Snowflake, Self::Stamp];

    pub fn name(self) -> &'static str {
        self.sequence().to_str().expect("ASCII")
    }

    fn sequence(self) -> &'static CStr {
        [c"snowflake_horizon", c"stamp_horizon"][self as usize]
    }
}

pub fn from_milliseconds(milliseconds: i64) -> i64 {
    milliseconds.clamp(0, LATEST / MILLISECOND) * MILLISECOND
}

pub fn to_milliseconds(instant: i64) -> i64 {
    (instant + MILLISECOND - 1) / MILLISECOND
}

/// A sequence that this transaction has locked, so that using it waits for nobody.
#[derive(Clone, Copy)]
pub struct Sequence(Relation);

impl Sequence {
    pub fn open(kind: Kind) -> Result<Self> {
        let relation = Relation::find(kind.sequence())?;
        relation.lock()?;
        wal::load_sequence(relation.oid);
        Ok(Self(relation))
    }

    pub fn oid(self) -> Oid {
        self.0.oid
    }

    pub fn read(self) -> i64 {
        from_milliseconds(rights::as_role(self.0.owner, || wal::read_sequence(self.oid())))
    }

    pub fn set(self, instant: i64) {
        rights::as_role(self.0.owner, || wal::set_sequence(self.oid(), to_milliseconds(instant)));
    }
}

/// Writes a horizon where logical replication carries it.
pub fn mirror(kind: Kind, instant: i64) -> Result<()> {
    static UPSERT: Statement = Statement::new(
        &[TEXT, INT],
        c"INSERT INTO segid.horizons VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET reached = $2",
    );
    let values = [&kind.name() as _, &to_milliseconds(instant) as _];
    Relation::find(c"horizons")?.enter(|| UPSERT.finds(&values)).map(drop)
}
