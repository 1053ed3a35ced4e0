//! Check digits.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Luhn,
    Gs1,
    /// ISO 7064 MOD 97-10.
    Mod97,
}

impl Check {
    pub fn width(self) -> usize {
        if self == Self::Mod97 { 2 } else { 1 }
    }

    /// The check value of the ASCII digits in `text`; other characters do not count.
    pub fn over(self, text: &[u8]) -> i64 {
        let digits = text.iter().filter(|c| c.is_ascii_digit()).map(|c| u32::from(c - b'0'));
        // Every other digit is weighted, starting with the last.
        let modulo_10 = |weighted: [u32; 10]| {
            let terms = digits.clone().rev().enumerate();
            let sum: u32 =
                terms.map(|(i, d)| if i % 2 == 0 { weighted[d as usize] } else { d }).sum();
            (10 - sum % 10) % 10
        };
        i64::from(match self {
            Self::Luhn => modulo_10([0, 2, 4, 6, 8, 1, 3, 5, 7, 9]),
            Self::Gs1 => modulo_10([0, 3, 6, 9, 12, 15, 18, 21, 24, 27]),
            Self::Mod97 => 98 - digits.fold(0, |rest, d| (rest * 10 + d) % 97) * 100 % 97,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn published_check_digits_match() {
        assert_eq!(Check::Luhn.over(b"7894"), 9);
        assert_eq!(Check::Luhn.over(b"7992739871"), 3);
        assert_eq!(Check::Gs1.over(b"400638133393"), 1);
        assert_eq!(Check::Mod97.over(b"5367"), 2);
    }

    #[test]
    fn letters_and_punctuation_do_not_count() {
        assert_eq!(Check::Luhn.over(b"A-78/94"), 9);
    }
}
