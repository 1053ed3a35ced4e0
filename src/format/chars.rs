//! The characters that can stand in one place of an ID.

/// A set of characters. Letter case does not count, since IDs are read without it, and all that
/// is not ASCII counts as one character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chars(u128);

impl Chars {
    pub const NONE: Self = Self(0);
    pub const ANY: Self = Self(u128::MAX);
    pub const DIGITS: Self = Self::of(DIGITS);
    pub const LETTERS: Self = Self::of(LETTERS);
    pub const DIGITS_AND_LETTERS: Self = Self::of(DIGITS_AND_LETTERS);
    pub const NOT_ASCII: Self = Self(1);

    pub const fn of(bytes: &[u8]) -> Self {
        match bytes {
            [] => Self::NONE,
            [first, rest @ ..] => Self::byte(*first).or(Self::of(rest)),
        }
    }

    /// No text holds NUL, so its bit is free to stand for what is not ASCII.
    pub const fn byte(byte: u8) -> Self {
        if byte.is_ascii() { Self(1 << byte.to_ascii_uppercase()) } else { Self::NOT_ASCII }
    }

    pub fn one(c: char) -> Self {
        u8::try_from(c).map_or(Self::NOT_ASCII, Self::byte)
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn is_within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }
}

pub const DIGITS: &[u8] = b"0123456789";
pub const LETTERS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ";
pub const DIGITS_AND_LETTERS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// The letters of RFC 8628. With no vowel, they spell no word.
pub const CONSONANTS: &[u8] = b"BCDFGHJKLMNPQRSTVWXZ";
/// Crockford's base 32, which leaves out I, L, O and U.
pub const CROCKFORD: &[u8] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
