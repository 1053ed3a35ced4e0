//! Which builds of the library can work side by side in one server.
//!
//! After an installation, running processes keep the old library and new ones load the new. They
//! may share memory only if their *labels* are equal. The version number has no part in a label.

use crate::generator::LATEST_PROTOCOL;
use crate::hash::Digest;
use crate::shareable::layout;

/// Raise this with any change that a process with the older library would get wrong, and that no
/// type in shared memory shows: the meaning of a field, a hash, the order of locks, the worker's
/// arguments, or a catalog that the older library cannot use.
const PROCESS_PROTOCOL: i64 = 1;

const PREFIX: &str = "segid label ";

/// [`PREFIX`] and sixteen hexadecimal digits. It is text so that `scripts/restart-notice.sh` can
/// find it in a library's file.
pub struct Label([u8; PREFIX.len() + 16]);

impl Label {
    /// The label of this build, whose shared memory holds types with these layouts.
    pub const fn new(layouts: &[i64]) -> Self {
        // Rust promises no layout from one compiler to the next. And an older process would ignore
        // a newer option, just as an older member of a hub would.
        let memory = layout::<()>(env!("SEGID_COMPILER"), layouts);
        let number = Digest(memory as u64).number(PROCESS_PROTOCOL).number(LATEST_PROTOCOL).0;
        let mut text = [0; PREFIX.len() + 16];
        let (prefix, digits) = text.split_at_mut(PREFIX.len());
        prefix.copy_from_slice(PREFIX.as_bytes());
        let mut place = 0;
        while place < digits.len() {
            digits[place] = b"0123456789abcdef"[(number >> (4 * place)) as usize % 16];
            place += 1;
        }
        Self(text)
    }

    /// A hash of the text, which is never 0.
    pub fn number(&'static self) -> u64 {
        // Otherwise the compiler would compute this itself, and leave the text out of the file.
        let text = std::hint::black_box(&self.0);
        text.iter().fold(Digest(0), |digest, &byte| digest.number(byte.into())).0 | 1
    }
}
