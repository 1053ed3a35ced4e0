//! A small hash whose output never changes.
//!
//! Scrambled IDs are built on it, so it is part of the stored format. It is not cryptographic.

/// A bijection on 64 bits in which every input bit affects every output bit (SplitMix64's).
#[inline]
pub const fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// 2^64 divided by the golden ratio: successive multiples of it are far apart.
pub const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// The hash of a series of values.
#[derive(Clone, Copy)]
pub struct Digest(pub u64);

impl Digest {
    pub const fn number(self, value: i64) -> Self {
        Self(mix(self.0.wrapping_add(GOLDEN) ^ value as u64))
    }

    /// Takes in the length, and then the bytes in words of eight, little-endian.
    pub const fn text(self, value: &str) -> Self {
        let (mut digest, mut rest) = (self.number(value.len() as i64), value.as_bytes());
        while !rest.is_empty() {
            let (chunk, after) = rest.split_at(if rest.len() < 8 { rest.len() } else { 8 });
            let mut word = [0; 8];
            word.split_at_mut(chunk.len()).0.copy_from_slice(chunk);
            (digest, rest) = (digest.number(i64::from_le_bytes(word)), after);
        }
        digest
    }
}
