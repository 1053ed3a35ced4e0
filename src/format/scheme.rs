//! The check schemes, and the shape of a valid code of each. A stored format.

use super::chars::{Chars, DIGITS, DIGITS_AND_LETTERS};
use super::check_digits as digits;
use super::picture::Place;

#[rustfmt::skip] // A table: name, shape, arithmetic, and the shape in words.
pub static SCHEMES: [Scheme; 18] = [
    Scheme::of_any_text("luhn", 1, digits::luhn),
    Scheme::of_any_text("gs1", 1, digits::gs1),
    Scheme::of_any_text("mod97", 2, digits::mod97_10),
    Scheme::new("rf", "RF==*+", digits::mod97_10_rotated,
        "RF before it, and 1 to 21 letters or digits after it").long(5, 25).printed_in_groups(),
    Scheme::new("iban", "@@==*+", digits::mod97_10_rotated,
        "a country's two letters before it, and after it as many letters or digits as that \
         country's IBANs have").long(15, 34).printed_in_groups().long_by_country(IBAN_LENGTHS),
    Scheme::new("ogm", "##########==", digits::ogm, "10 digits before it").for_payments(),
    Scheme::new("qrr", "#+=", digits::qrr, "26 digits before it").long(27, 27).for_payments(),
    Scheme::new("viite", "#+=", digits::viite, "3 to 19 digits before it").long(4, 20).for_payments(),
    Scheme::new("iso6346", "@@@!######=", digits::iso6346,
        "three letters, then U, J or Z, then 6 digits before it"),
    Scheme::new("s10", "@@########=@@|########=@@", digits::s10,
        "two letters and 8 digits before it, and a country's two letters after it"),
    Scheme::new("mod7", "#######=", digits::mod7, "7 digits before it"),
    Scheme::new("isin", "@@*********=", digits::isin,
        "a country's two letters and 9 letters or digits before it"),
    Scheme::new("mod97_10", "*+==", digits::mod97_10, "letters or digits before it"),
    Scheme::new("verhoeff", "#+=", digits::verhoeff, "digits and no letters before it"),
    Scheme::new("damm", "#+=", digits::damm, "digits and no letters before it"),
    Scheme::new("mod11_2", "#+=", digits::mod11_2, "digits and no letters before it")
        .showing(b"0123456789X"),
    Scheme::new("mod11_10", "#+=", digits::hybrid::<10>, "digits and no letters before it"),
    Scheme::new("mod37_36", "*+=", digits::hybrid::<36>, "letters or digits before it")
        .showing(DIGITS_AND_LETTERS),
];

/// The length of each country's IBANs. Any other country may have any length.
const IBAN_LENGTHS: &str = "\
    AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BI27 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DJ27 DK18 \
    DO28 EE20 EG29 ES24 FI18 FK18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HN28 HR21 HU28 IE22 IL23 \
    IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 LY25 MC27 MD24 ME22 MK19 MN20 MR27 \
    MT31 MU30 NI28 NL18 NO15 OM23 PK24 PL28 PS29 PT25 QA29 RO24 RS22 RU33 SA24 SC31 SD18 SE24 SI19 \
    SK24 SM27 SO23 ST25 SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20 YE30";

#[derive(Clone, Copy, Debug)]
pub struct Scheme {
    pub name: &'static str,
    /// The letters and digits of a valid code, in the symbols of a picture. Besides those, `=` is
    /// a check character, `!` is U, J or Z, `+` repeats the last place of its side, and a letter
    /// stands for itself. `|` parts two shapes. A scheme that has none takes any text.
    shape: &'static str,
    /// The least and the most letters and digits in a code, with its check characters.
    lengths: (usize, usize),
    lengths_by_country: &'static str,
    /// The shape in words, for a hint.
    pub needs: &'static str,
    pub compute: fn(&[u8]) -> u32,
    /// How many check characters it has. Two are always digits.
    pub width: usize,
    /// What a check character shows for 0, for 1, and so on.
    pub alphabet: &'static [u8],
    /// Whether its code goes on after the check characters, to the end of the ID.
    pub reaches_end: bool,
    /// Whether its codes are printed with spaces, and may have no other punctuation.
    pub is_printed_in_groups: bool,
    /// Whether a space anywhere in a code is forgiven, as on a payment slip.
    pub is_payment_reference: bool,
}

impl PartialEq for Scheme {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Scheme {}

impl Scheme {
    pub fn named(name: &str) -> Option<&'static Self> {
        SCHEMES.iter().find(|scheme| scheme.name == name)
    }

    /// Whether it counts the digits of whatever stands before it, and ignores the rest.
    pub fn takes_any_text(&self) -> bool {
        self.shape.is_empty()
    }

    /// Whether these places, around the check characters, always make a valid code.
    pub fn fits(&self, before: &[Chars], after: &[Chars]) -> bool {
        let counted = |places: &[Chars]| -> Vec<_> {
            places.iter().copied().filter(|&place| !self.ignores(place)).collect()
        };
        let (before, after) = (counted(before), counted(after));
        let length = before.len() + self.width + after.len();
        let has_shape = |shape: &str| {
            let (left, right) = shape.split_once('=').expect("a shape has a check character");
            has_places(left, &before) && has_places(right.trim_start_matches('='), &after)
        };
        let is_other_length = |entry: &str| {
            let (country, digits) = entry.split_at(2);
            country.bytes().map(Chars::byte).eq(before.iter().copied())
                && digits.parse() != Ok(length)
        };
        self.takes_any_text()
            || (self.shape.split('|').any(has_shape)
                && (self.lengths.0..=self.lengths.1).contains(&length)
                && !self.lengths_by_country.split_whitespace().any(is_other_length))
    }

    fn ignores(&self, place: Chars) -> bool {
        if self.is_printed_in_groups {
            return place == Chars::byte(b' ');
        }
        place != Chars::NONE && !place.meets(Chars::DIGITS_AND_LETTERS.or(Chars::NOT_ASCII))
    }

    const fn of_any_text(name: &'static str, width: usize, compute: fn(&[u8]) -> u32) -> Self {
        Self {
            name,
            shape: "",
            lengths: (0, usize::MAX),
            lengths_by_country: "",
            needs: "",
            compute,
            width,
            alphabet: DIGITS,
            reaches_end: false,
            is_printed_in_groups: false,
            is_payment_reference: false,
        }
    }

    const fn new(
        name: &'static str,
        shape: &'static str,
        compute: fn(&[u8]) -> u32,
        needs: &'static str,
    ) -> Self {
        let (symbols, mut first) = (shape.as_bytes(), 0);
        while symbols[first] != b'=' {
            first += 1;
        }
        let width = if first + 1 < symbols.len() && symbols[first + 1] == b'=' { 2 } else { 1 };
        let reaches_end = first + width < symbols.len();
        Self { shape, needs, reaches_end, ..Self::of_any_text(name, width, compute) }
    }

    const fn long(self, least: usize, most: usize) -> Self {
        Self { lengths: (least, most), ..self }
    }

    const fn long_by_country(self, lengths_by_country: &'static str) -> Self {
        Self { lengths_by_country, ..self }
    }

    const fn showing(self, alphabet: &'static [u8]) -> Self {
        Self { alphabet, ..self }
    }

    const fn printed_in_groups(self) -> Self {
        Self { is_printed_in_groups: true, ..self.for_payments() }
    }

    const fn for_payments(self) -> Self {
        Self { is_payment_reference: true, ..self }
    }
}

/// Whether `places` match one side of a shape.
fn has_places(side: &str, places: &[Chars]) -> bool {
    let symbols = side.trim_end_matches('+').as_bytes();
    let allowed = |index: usize| match symbols[index.min(symbols.len() - 1)] {
        b'!' => Chars::of(b"UJZ"),
        symbol => Place::of(symbol).map_or(Chars::byte(symbol), Place::chars),
    };
    (places.len() == symbols.len() || (side.ends_with('+') && places.len() > symbols.len()))
        && places.iter().enumerate().all(|(index, place)| place.is_within(allowed(index)))
}
