//! The two horizon sequences, and their copy in `segid.horizons`.
//!
//! Both store an instant as milliseconds since 1970.

use std::ffi::CStr;

use super::{Catalog, Relation};
use crate::error::Result;
use crate::pg::{Oid, rights, wal};
use crate::time::{Instant, MILLISECOND};

/// This is later than any clock, and early enough that arithmetic on it cannot overflow.
const LATEST_MILLISECOND: i64 = (1 << 60) / 1_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Bounds the times in snowflakes and UUIDs.
    Snowflake,
    /// Bounds the stamps of cycling counters.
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

pub fn from_milliseconds(milliseconds: i64) -> Instant {
    Instant::EPOCH + milliseconds.clamp(0, LATEST_MILLISECOND) * MILLISECOND
}

pub fn to_milliseconds(instant: Instant) -> i64 {
    (instant - Instant::EPOCH).millis_rounded_up()
}

/// A sequence that this transaction has locked, so that using it waits for nobody.
#[derive(Clone, Copy)]
pub struct Sequence(Relation);

impl Sequence {
    pub fn open(kind: Kind) -> Result<Self> {
        let sequence = Self::open_to_read(kind)?;
        wal::load_sequence(sequence.oid());
        Ok(sequence)
    }

    /// Returns its OID and its value, without preparing for a write.
    pub fn look_at(kind: Kind) -> Result<(Oid, Instant)> {
        Self::open_to_read(kind).map(|sequence| (sequence.oid(), sequence.read()))
    }

    fn open_to_read(kind: Kind) -> Result<Self> {
        // This refuses the catalog of another version.
        Catalog::get()?;
        let relation = Relation::find(kind.sequence())?;
        relation.lock()?;
        Ok(Self(relation))
    }

    pub fn oid(self) -> Oid {
        self.0.oid
    }

    pub fn read(self) -> Instant {
        from_milliseconds(rights::acting_as(self.0.owner, || wal::read_sequence(self.oid())))
    }

    pub fn set(self, instant: Instant) {
        rights::acting_as(self.0.owner, || wal::set_sequence(self.oid(), to_milliseconds(instant)));
    }
}

/// Writes a horizon where logical replication carries it.
pub fn mirror(kind: Kind, instant: Instant) -> Result<()> {
    const UPSERT: &str =
        "INSERT INTO segid.horizons VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET reached = $2";
    let values = [&kind.name() as _, &to_milliseconds(instant) as _];
    Relation::find(c"horizons")?.execute(UPSERT, &values)
}
