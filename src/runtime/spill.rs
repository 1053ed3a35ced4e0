//! Temporary files for what an evicted counter must not forget.
//!
//! Only a counter that runs ahead of the clock, or was last served by the fallback, needs this.
//! Like shared memory the files end with the server, which clears their directory when it starts.
//! The counters' lock guards them.

use std::path::PathBuf;
use std::{fs, io};

use super::key::Key;
use crate::error::{Error, Result};
use crate::segment::counter::Memory;

const DIRECTORY: &str = "base/pgsql_tmp";
const FILES: u64 = 1024;

/// Two hashes of the key, the unsettled position or -1, and the instant.
type Record = [i64; 4];

pub fn keep(key: &Key, memory: Memory) -> Result<()> {
    exchange(key, Some(memory)).map(drop)
}

pub fn take(key: &Key) -> Result<Option<Memory>> {
    exchange(key, None)
}

/// Puts `new` in place of a counter's record, and returns what that held.
fn exchange(key: &Key, new: Option<Memory>) -> Result<Option<Memory>> {
    let name = [key.hash(1) as i64, key.hash(2) as i64];
    let path = PathBuf::from(format!("{DIRECTORY}/pgsql_tmp_segid.{}", key.hash(1) % FILES));
    let update = || -> io::Result<Option<Memory>> {
        let words = read_words(&path)?;
        let mut records: Vec<Record> = words.as_chunks().0.to_vec();
        let old = records.extract_if(.., |record| record[..2] == name).next();
        if old.is_some() || new.is_some() {
            records.extend(
                new.map(|new| [name[0], name[1], new.unsettled.unwrap_or(-1), new.instant]),
            );
            // By renaming, so that a full disk loses no other record.
            let draft = path.with_extension("new");
            fs::create_dir_all(DIRECTORY)?;
            fs::write(&draft, to_bytes(records.as_flattened()))?;
            fs::rename(draft, &path)?;
        }
        let memory = |[_, _, position, instant]: Record| Memory {
            unsettled: (position >= 0).then_some(position),
            instant,
        };
        Ok(old.map(memory))
    };
    update().map_err(|cause| Error::File { path: path.display().to_string(), cause }.into())
}

/// The numbers in a file; none if it does not exist.
pub fn read_words(path: &std::path::Path) -> io::Result<Vec<i64>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(vec![]),
        bytes => Ok(bytes?.as_chunks().0.iter().map(|&word| i64::from_le_bytes(word)).collect()),
    }
}

pub fn to_bytes(words: &[i64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
