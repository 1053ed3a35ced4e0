//! A counter in mixed places, such as `@@###`. A stored format.

use super::chars::{CONSONANTS, CROCKFORD, Chars, DIGITS, DIGITS_AND_LETTERS, LETTERS};
use crate::error::FormatFault;
use crate::number::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Digit,
    Letter,
    Consonant,
    DigitOrLetter,
    Crockford,
    Separator(u8),
}

impl Place {
    pub fn of(symbol: u8) -> Option<Self> {
        Some(match symbol {
            b'#' => Self::Digit,
            b'@' => Self::Letter,
            b'!' => Self::Consonant,
            b'*' => Self::DigitOrLetter,
            b'?' => Self::Crockford,
            b'-' | b'/' | b'.' | b' ' => Self::Separator(symbol),
            _ => return None,
        })
    }

    /// What it shows for 0, for 1, and so on.
    pub fn alphabet(&self) -> &[u8] {
        match self {
            Self::Digit => DIGITS,
            Self::Letter => LETTERS,
            Self::Consonant => CONSONANTS,
            Self::DigitOrLetter => DIGITS_AND_LETTERS,
            Self::Crockford => CROCKFORD,
            Self::Separator(separator) => std::slice::from_ref(separator),
        }
    }

    pub fn chars(self) -> Chars {
        Chars::of(self.alphabet())
    }

    /// The number that a character stands for, as people type it.
    fn read(self, typed: u8) -> Option<usize> {
        let meant = match (self, typed.to_ascii_uppercase()) {
            (Self::Crockford, b'O') => b'0',
            (Self::Crockford, b'I' | b'L') => b'1',
            (_, capital) => capital,
        };
        self.alphabet().iter().position(|&c| c == meant)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub places: Vec<Place>,
    /// The highest value that it can show.
    pub highest: Value,
}

impl Picture {
    pub fn compile(text: &str) -> Result<Self, FormatFault> {
        let places: Vec<_> =
            text.bytes().map(Place::of).collect::<Option<_>>().ok_or(FormatFault::BadCounter)?;
        let times = |count: i64, place: &Place| count.checked_mul(place.alphabet().len() as i64);
        match places.iter().try_fold(1, times) {
            None => Err(FormatFault::PictureTooLarge),
            Some(1) => Err(FormatFault::BadCounter),
            Some(count) => Ok(Self { places, highest: Value(count - 1) }),
        }
    }

    /// Appends `value`, which must not be above the highest.
    pub fn push(&self, out: &mut Vec<u8>, value: Value) {
        /// Inlined, this divides by a constant, which is several times faster.
        #[inline(always)]
        fn split(rest: u64, alphabet: &[u8]) -> (u64, u8) {
            let base = alphabet.len() as u64;
            (rest / base, alphabet[(rest % base) as usize])
        }
        let (start, mut rest) = (out.len(), value.0 as u64);
        out.resize(start + self.places.len(), 0);
        for (shown, place) in out[start..].iter_mut().zip(&self.places).rev() {
            (rest, *shown) = match *place {
                Place::Digit => split(rest, DIGITS),
                Place::Letter => split(rest, LETTERS),
                Place::Consonant => split(rest, CONSONANTS),
                Place::DigitOrLetter => split(rest, DIGITS_AND_LETTERS),
                Place::Crockford => split(rest, CROCKFORD),
                Place::Separator(separator) => (rest, separator),
            };
        }
        assert!(rest == 0, "{value} does not fit its picture");
    }

    pub fn read(&self, text: &str) -> Option<Value> {
        let append = |value: i64, (place, typed): (&Place, u8)| {
            Some(value * place.alphabet().len() as i64 + place.read(typed)? as i64)
        };
        let value = self.places.iter().zip(text.bytes()).try_fold(0, append)?;
        (text.len() == self.places.len()).then_some(Value(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(picture: &Picture, value: i64) -> String {
        let mut out = vec![];
        picture.push(&mut out, Value(value));
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn the_order_of_each_alphabet_is_pinned() {
        for (text, value, expected) in [
            ("@@###", 1, "AA001"),
            ("@@###", 1000, "AB000"),
            ("@@###", 675_999, "ZZ999"),
            ("!!!", 20 * 20 + 19, "CBZ"),
            ("**", 46, "1A"),
            ("??-??", 18 * 32 * 32 + 27, "0J-0V"),
            ("#/#.# #", 1234, "1/2.3 4"),
        ] {
            assert_eq!(shown(&Picture::compile(text).unwrap(), value), expected);
        }
    }

    #[test]
    fn every_value_reads_back_and_sorts_after_the_last() {
        let picture = Picture::compile("*?-@#").unwrap();
        let all: Vec<_> = (0..=picture.highest.0).map(|value| shown(&picture, value)).collect();
        assert!(all.len() == 36 * 32 * 26 * 10 && all.is_sorted_by(|a, b| a < b));
        for (value, text) in (0..).zip(&all) {
            assert_eq!(picture.read(&text.to_lowercase()), Some(Value(value)));
        }
    }

    #[test]
    fn only_a_crockford_place_takes_a_letter_for_a_digit() {
        let read = |picture, text| Picture::compile(picture).unwrap().read(text);
        assert_eq!(read("????", "oIl0"), read("????", "0110"));
        assert_eq!([read("?", "U"), read("#", "O"), read("##", "1"), read("##", "é")], [None; 4]);
        assert_eq!(read("*", "O"), Some(Value(24)));
    }
}
