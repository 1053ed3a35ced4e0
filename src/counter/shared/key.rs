//! The key of a counter. It holds its texts in place, because shared memory can hold no pointers.

use std::hash::Hasher;
use std::ops::Deref;

use siphasher::sip128::{Hasher128, SipHasher13};

use crate::catalog::Catalog;
use crate::catalog::segments::Address;
use crate::generator::{Generator, MAX_NAME_BYTES, MAX_SCOPE_BYTES};
use crate::hash::Digest;
use crate::pg::datum::Day;
use crate::pg::{self, Oid};

/// A string of up to `N` bytes, stored in place.
#[derive(Clone, Copy, PartialEq, Eq)]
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CounterKey {
    pub database: Oid,
    /// The OID of `segid.segments`, which is new when the extension is created again.
    pub table: Oid,
    /// Tells the generator from an earlier one of the same name, and from its earlier series.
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
            nonce: generator.counter_nonce(),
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

    /// Chooses a bucket of slots.
    pub fn hash(&self) -> u64 {
        self.numbers()
            .into_iter()
            .fold(Digest(0), Digest::number)
            .text(&self.name)
            .text(&self.scope)
            .0
    }

    /// What stands for this key while its counter is evicted. Two counters with one hash would share
    /// their values, so the hash has a secret that keeps anyone from choosing such scopes.
    pub(super) fn digest(&self, secret: Secret) -> KeyDigest {
        let mut hasher = secret.hasher();
        self.numbers().into_iter().for_each(|number| hasher.write(&number.to_le_bytes()));
        for text in [&*self.name, &*self.scope] {
            hasher.write(text.as_bytes());
            hasher.write_u8(0);
        }
        let (hash, generator) =
            (hasher.finish128(), GeneratorTag::new(self.database, self.table, &self.name));
        KeyDigest { hash: [hash.h1, hash.h2], generator }
    }

    fn numbers(&self) -> [i64; 4] {
        let [database, table] = [self.database, self.table].map(|oid| oid.to_u32().into());
        [database, table, self.nonce, self.period.number()]
    }
}

/// A random key of SipHash.
#[derive(Clone, Copy, Default)]
pub struct Secret(pub [u64; 2]);

impl Secret {
    pub fn hasher(self) -> SipHasher13 {
        SipHasher13::new_with_keys(self.0[0], self.0[1])
    }
}

/// Finds the evicted counters of one generator. Two of a database's generators may have the same
/// tag, so it serves only to give up values.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct GeneratorTag {
    pub database: Oid,
    pub name_hash: u32,
}

impl GeneratorTag {
    pub fn new(database: Oid, table: Oid, name: &str) -> Self {
        Self { database, name_hash: Digest(table.to_u32().into()).text(name).0 as u32 }
    }
}

/// A key without its texts.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct KeyDigest {
    pub hash: [u64; 2],
    pub generator: GeneratorTag,
}
