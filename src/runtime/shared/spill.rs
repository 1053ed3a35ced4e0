//! Temporary files for what an evicted counter must not forget.
//!
//! Only a counter that runs ahead of the clock, or was last served by the fallback, needs this.
//! Like shared memory the files end with the server, which clears their directory when it starts.
//! The shared lock guards them.

use std::path::PathBuf;
use std::{fs, io};

use super::key::CounterKey;
use super::word_file::{read_words, to_bytes};
use crate::error::{Error, Result};
use crate::number::Position;
use crate::segment::counter::Carryover;
use crate::time::Instant;

const DIRECTORY: &str = "base/pgsql_tmp";
const FILES: u64 = 1024;

/// A record holds two hashes of the key, the unsettled position or -1, and the spent instant.
type Record = [i64; 4];

pub fn keep(key: &CounterKey, carryover: Carryover) -> Result<()> {
    exchange(key, Some(carryover)).map(drop)
}

pub fn take(key: &CounterKey) -> Result<Option<Carryover>> {
    exchange(key, None)
}

/// Puts `new` in place of a counter's record, and returns what that held.
fn exchange(key: &CounterKey, new: Option<Carryover>) -> Result<Option<Carryover>> {
    let name = [key.hash(1) as i64, key.hash(2) as i64];
    let path = PathBuf::from(format!("{DIRECTORY}/pgsql_tmp_segid.{}", key.hash(1) % FILES));
    let update = || -> io::Result<Option<Carryover>> {
        let words = read_words(&path)?;
        let mut records: Vec<Record> = words.as_chunks().0.to_vec();
        let old = records.extract_if(.., |record| record[..2] == name).next();
        if old.is_some() || new.is_some() {
            records.extend(new.map(|new| {
                [
                    name[0],
                    name[1],
                    new.unsettled.map_or(-1, |position| position.0),
                    new.spent.micros(),
                ]
            }));
            // The file is replaced by renaming, so that a full disk loses no other record.
            let draft = path.with_extension("new");
            fs::create_dir_all(DIRECTORY)?;
            fs::write(&draft, to_bytes(records.as_flattened()))?;
            fs::rename(draft, &path)?;
        }
        let carryover = |[_, _, position, spent]: Record| Carryover {
            unsettled: (position >= 0).then_some(Position(position)),
            spent: Instant::from_micros(spent),
        };
        Ok(old.map(carryover))
    };
    update().map_err(|cause| Error::File { path: path.display().to_string(), cause }.into())
}
