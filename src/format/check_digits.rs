//! The arithmetic of each check scheme.
//!
//! Each function takes the characters that it covers as numbers: 0 to 9 for the digits, and 10 to
//! 35 for A to Z. They have the shape that `scheme.rs` asks for.

pub fn luhn(digits: &[u8]) -> u32 {
    weigh_every_other(digits.iter().copied(), [0, 2, 4, 6, 8, 1, 3, 5, 7, 9])
}

pub fn gs1(digits: &[u8]) -> u32 {
    weigh_every_other(digits.iter().copied(), [0, 3, 6, 9, 12, 15, 18, 21, 24, 27])
}

/// Luhn, after each letter is written as its two digits.
pub fn isin(values: &[u8]) -> u32 {
    let digits = values.iter().flat_map(|&v| [v / 10, v % 10].into_iter().skip((v < 10).into()));
    weigh_every_other(digits, [0, 2, 4, 6, 8, 1, 3, 5, 7, 9])
}

/// Every other digit is weighted, starting with the last.
fn weigh_every_other(digits: impl DoubleEndedIterator<Item = u8>, weighted: [u8; 10]) -> u32 {
    let term = |(i, digit): (usize, u8)| if i % 2 == 0 { weighted[digit as usize] } else { digit };
    to_next_ten(digits.rev().enumerate().map(term).map(u32::from).sum())
}

fn to_next_ten(sum: u32) -> u32 {
    (10 - sum % 10) % 10
}

/// ISO 7064 MOD 97-10.
pub fn mod97_10(values: &[u8]) -> u32 {
    98 - remainder::<97>(0, values) * 100 % 97
}

/// The same, after the two letters in front have moved to the end.
pub fn mod97_10_rotated(values: &[u8]) -> u32 {
    let (letters, rest) = values.split_at(2);
    98 - remainder::<97>(remainder::<97>(0, rest), letters) * 100 % 97
}

pub fn ogm(digits: &[u8]) -> u32 {
    match remainder::<97>(0, digits) {
        0 => 97,
        rest => rest,
    }
}

pub fn mod7(digits: &[u8]) -> u32 {
    remainder::<7>(0, digits)
}

/// The remainder of the number that is written as `first` and then the values. A letter takes two
/// digits.
fn remainder<const DIVISOR: u64>(first: u32, values: &[u8]) -> u32 {
    let append = |number: u64, &v: &u8| number * if v < 10 { 10 } else { 100 } + u64::from(v);
    // A remainder and eight values have at most 18 digits, so one division serves them all.
    let reduce = |rest, eight: &[u8]| eight.iter().fold(rest, append) % DIVISOR;
    values.chunks(8).fold(first.into(), reduce) as u32
}

/// The recursive modulo 10 of Swiss payments.
pub fn qrr(digits: &[u8]) -> u32 {
    const CARRIES: [u8; 10] = [0, 9, 4, 6, 8, 2, 7, 1, 3, 5];
    let next = |carry: u8, digit: &u8| CARRIES[usize::from(carry + digit) % 10];
    to_next_ten(digits.iter().fold(0, next).into())
}

pub fn viite(digits: &[u8]) -> u32 {
    to_next_ten(weighted_sum(digits.iter().rev().copied(), [7, 3, 1].into_iter().cycle()))
}

pub fn iso6346(values: &[u8]) -> u32 {
    // The letters skip the multiples of 11: A is 10, and B is 12.
    let skipping = values.iter().map(|&v| v + v.saturating_sub(1) / 10);
    weighted_sum(skipping, (0..10).map(|power| 1 << power)) % 11 % 10
}

/// The letters around the serial number do not count.
pub fn s10(values: &[u8]) -> u32 {
    let digits = values.iter().copied().filter(|&v| v < 10);
    match 11 - weighted_sum(digits, [8, 6, 4, 2, 3, 5, 9, 7].into_iter()) % 11 {
        10 => 0,
        11 => 5,
        check => check,
    }
}

fn weighted_sum(values: impl Iterator<Item = u8>, weights: impl Iterator<Item = u32>) -> u32 {
    values.zip(weights).map(|(value, weight)| u32::from(value) * weight).sum()
}

/// The digits stand for the symmetries of a pentagon: 0 to 4 turn it, and 5 to 9 flip it.
pub fn verhoeff(digits: &[u8]) -> u32 {
    const PRODUCTS: [[u8; 10]; 10] = {
        let (mut products, mut i) = ([[0; 10]; 10], 0);
        while i < 100 {
            let (a, b) = (i / 10, i % 10);
            let turn = if a < 5 { a + b } else { a + 10 - b } % 5;
            products[a][b] = if (a < 5) == (b < 5) { turn } else { turn + 5 } as u8;
            i += 1;
        }
        products
    };
    /// The digit in the nth place from the end is permuted n times.
    const PERMUTED: [[u8; 10]; 8] = {
        let (mut permuted, mut i) = ([[1, 5, 7, 6, 2, 8, 3, 0, 9, 4]; 8], 10);
        while i < 80 {
            permuted[i / 10][i % 10] = permuted[0][permuted[i / 10 - 1][i % 10] as usize];
            i += 1;
        }
        permuted
    };
    let times = |product: u8, (i, &digit): (usize, &u8)| {
        PRODUCTS[product as usize][PERMUTED[i % 8][digit as usize] as usize]
    };
    // The check digit is the product's inverse.
    match digits.iter().rev().enumerate().fold(0, times).into() {
        turn @ 0..5 => (5 - turn) % 5,
        flip => flip,
    }
}

pub fn damm(digits: &[u8]) -> u32 {
    const QUASIGROUP: [&[u8; 10]; 10] = [
        b"0317598642",
        b"7092154863",
        b"4206871359",
        b"1750983426",
        b"6123045978",
        b"3674209581",
        b"5869720134",
        b"8945362017",
        b"9438617205",
        b"2581436790",
    ];
    digits.iter().fold(0, |row, &digit| QUASIGROUP[row as usize][digit as usize] - b'0').into()
}

/// ISO 7064 MOD 11-2.
pub fn mod11_2(digits: &[u8]) -> u32 {
    (12 - digits.iter().fold(0, |rest, &digit| (rest + u32::from(digit)) * 2 % 11)) % 11
}

/// ISO 7064 MOD 11,10 and MOD 37,36, for an alphabet of `SIZE` characters.
pub fn hybrid<const SIZE: u32>(values: &[u8]) -> u32 {
    // Each sum is at most twice its modulus, so a subtraction does for a division.
    let step = |product: u32, &value: &u8| {
        let sum = product + u32::from(value);
        let doubled = 2 * if sum > SIZE { sum - SIZE } else { sum };
        if doubled > SIZE { doubled - (SIZE + 1) } else { doubled }
    };
    (SIZE + 1 - values.iter().fold(SIZE, step)) % SIZE
}
