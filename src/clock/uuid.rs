//! Version 7 UUIDs, and their spellings as a ULID and as a TypeID. Stored formats.

use super::tick::{Family, State};
use crate::error::{Error, Result, excerpt};
use crate::format::chars::CROCKFORD;
use crate::time::{Duration, Instant};

/// 26 characters of base 32 hold 130 bits, of which the first two are zero.
const LENGTH: usize = 26;
const MAX_PREFIX: usize = 63;

/// RFC 9562: 48 bits of milliseconds, then the 16-bit counter split around the version and the
/// variant, then 58 random bits.
#[inline]
pub fn uuidv7(state: State, random: u64) -> [u8; 16] {
    let counter = state.counter() as u64;
    let high = (state.tick() as u64) << 16 | 0x7000 | counter >> 4;
    let low = 0b10 << 62 | (counter & 0xf) << 58 | random >> 6;
    (u128::from(high) << 64 | u128::from(low)).to_be_bytes()
}

/// The instant in a UUID of version 7.
pub fn time(uuid: [u8; 16]) -> Option<Instant> {
    let bits = u128::from_be_bytes(uuid);
    let (version, variant) = (bits >> 76 & 0xf, bits >> 62 & 0b11);
    ((version, variant) == (7, 0b10))
        .then(|| Instant::EPOCH + Duration::millis((bits >> 80) as i64))
}

/// The lowest UUID of version 7 that shows an instant, or that of 1970 for an earlier one.
pub fn lowest(instant: Instant) -> Result<[u8; 16]> {
    let tick = Family::Uuid.tick_at(instant).max(0);
    if tick >> 48 != 0 {
        let hint = "A version 7 UUID shows no time after 2 August 10889.";
        return Err(Error::option("at", format!("{tick} milliseconds since 1970"), hint));
    }
    Ok(uuidv7(State::new(tick, 0), 0))
}

#[inline]
pub fn ulid(uuid: [u8; 16]) -> [u8; LENGTH] {
    let (mut shown, mut rest) = ([0; LENGTH], u128::from_be_bytes(uuid));
    for character in shown.iter_mut().rev() {
        *character = CROCKFORD[rest as usize % 32];
        rest >>= 5;
    }
    shown
}

/// A TypeID with its prefix already written.
#[derive(Clone, Copy)]
pub struct TypeId {
    text: [u8; MAX_PREFIX + 1 + LENGTH],
    suffix_at: usize,
}

impl TypeId {
    pub fn new(prefix: &str) -> Result<Self> {
        if !is_prefix(prefix) {
            return Err(Error::option("prefix", prefix, format!("Use {PREFIX_RULE}.")));
        }
        let mut text = [b'_'; MAX_PREFIX + 1 + LENGTH];
        text[..prefix.len()].copy_from_slice(prefix.as_bytes());
        Ok(Self { text, suffix_at: if prefix.is_empty() { 0 } else { prefix.len() + 1 } })
    }

    #[inline]
    pub fn spell(&mut self, uuid: [u8; 16]) -> &[u8] {
        let end = self.suffix_at + LENGTH;
        self.text[self.suffix_at..end].copy_from_slice(&ulid(uuid).map(|c| c.to_ascii_lowercase()));
        &self.text[..end]
    }
}

const PREFIX_RULE: &str =
    "up to 63 lower-case letters from a to z, with underscores only between them and no spaces";

fn is_prefix(text: &str) -> bool {
    text.len() <= MAX_PREFIX
        && text.bytes().all(|c| c.is_ascii_lowercase() || c == b'_')
        && text.trim_matches('_') == text
}

/// Reads a ULID in either letter case, or a TypeID exactly as its specification has it.
pub fn read(id: &str) -> Result<[u8; 16]> {
    let invalid = |hint: &str| Box::new(Error::NotUlid { id: excerpt(id), hint: hint.into() });
    let suffix = match id.rsplit_once('_') {
        None => id.trim(),
        Some((prefix, _)) if prefix.is_empty() || !is_prefix(prefix) => {
            return Err(invalid(&format!("The prefix of a TypeID has {PREFIX_RULE}.")));
        }
        Some((_, suffix)) if suffix.contains(|c: char| c.is_uppercase() || c.is_whitespace()) => {
            return Err(invalid("A TypeID has neither capitals nor spaces."));
        }
        Some((_, suffix)) => suffix,
    };
    let append = |bits: u128, typed: u8| {
        let value = CROCKFORD.iter().position(|&c| c == typed.to_ascii_uppercase())?;
        Some(bits.checked_mul(32)? + value as u128)
    };
    let bits = (suffix.len() == LENGTH).then(|| suffix.bytes().try_fold(0, append)).flatten();
    bits.map(u128::to_be_bytes).ok_or_else(|| {
        invalid(
            "After any prefix come 26 digits and letters other than I, L, O and U, of which the \
             first is 0 to 7.",
        )
    })
}
