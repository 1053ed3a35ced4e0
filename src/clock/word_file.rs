//! Files that hold a series of 64-bit numbers, little-endian.

use std::path::Path;
use std::{fs, io};

/// Returns the numbers in a file. A file that does not exist has none.
pub fn read_words(path: &Path) -> io::Result<Vec<i64>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(vec![]),
        bytes => Ok(bytes?.as_chunks().0.iter().map(|&word| i64::from_le_bytes(word)).collect()),
    }
}

pub fn to_bytes(words: &[i64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
