//! The key of a counter. It holds its texts in place, because shared memory can hold no pointers.

use std::ops::Deref;

use crate::catalog::Catalog;
use crate::catalog::segments::Address;
use crate::generator::{Generator, MAX_NAME_BYTES, MAX_SCOPE_BYTES};
use crate::hash::Digest;
use crate::pg::datum::Day;
use crate::pg::{self, Oid};
use crate::shareable::Shareable;

/// A string of up to `N` bytes, stored in place.
#[derive(Clone, Copy, PartialEq, Eq, Shareable)]
pub struct InlineText<const N: usize> {
    length: u16,
    bytes: [u8; N],
}

impl<const N: usize> InlineText<N> {
    /// Cuts off whatever does not fit.
    pub fn new(text: &str) -> Self {
        let (length, mut bytes) = (text.floor_char_boundary(N), [0; N]);
        bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
        Self { length: length as u16, bytes }
    }
}

impl<const N: usize> Deref for InlineText<N> {
    type Target = str;

    fn deref(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length.into()]).expect("it was a string")
    }
}

pub type Name = InlineText<MAX_NAME_BYTES>;

#[derive(Clone, Copy, PartialEq, Eq, Shareable)]
pub struct CounterKey {
    pub database: Oid,
    /// The OID of `segid.segments`, which is new when the extension is created again.
    pub table: Oid,
    /// Tells the generator from an earlier one of the same name.
    pub nonce: i64,
    pub name: Name,
    pub scope: InlineText<MAX_SCOPE_BYTES>,
    pub period: Day,
}

impl CounterKey {
    /// `scope` must have passed [`Generator::scope`].
    pub fn new(catalog: &Catalog, generator: &Generator, scope: &str, period: Day) -> Self {
        let key = Self {
            database: pg::database(),
            table: catalog.segments.oid,
            nonce: generator.spec.nonce,
            name: InlineText::new(generator.name()),
            scope: InlineText::new(scope),
            period,
        };
        assert!(*key.name == *generator.name() && *key.scope == *scope, "a key was cut short");
        key
    }

    pub fn address(&self) -> Address<'_> {
        Address { name: &self.name, scope: &self.scope, period: self.period }
    }

    /// Whether the counter belongs to this database, and to this installation of the extension.
    pub fn is_in(&self, catalog: &Catalog) -> bool {
        self.database == pg::database() && self.table == catalog.segments.oid
    }

    pub fn hash(&self, seed: u64) -> u64 {
        let numbers = [
            self.database.to_u32().into(),
            self.table.to_u32().into(),
            self.nonce,
            self.period.number(),
        ];
        numbers.into_iter().fold(Digest(seed), Digest::number).text(&self.name).text(&self.scope).0
    }
}
