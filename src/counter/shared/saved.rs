//! The file `segid_counters` in the data directory: what a clean shutdown saves of the counters.
//!
//! Losing the file costs gaps. An old file, or a copy from another server, is harmless: saved
//! positions count only while their counter's row is unchanged, and are used only after a bump has
//! changed it. So the file stays after it is read, and serves again if no keeper writes a new one.
//!
//! It is made of words of 64 bits, little-endian. The first three are [`FORMAT`] and
//! the secret of the keys' hashes. Each counter then has ten, of which the last is a checksum.

use std::cell::Cell;
use std::fs::{self, File};
use std::hash::Hasher;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::num::NonZeroU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::area::{self, Shared};
use super::evicted_table::{RECORDS, Record};
use super::eviction;
use super::key::{GeneratorTag, KeyDigest, Secret};
use crate::catalog::segments::RowHash;
use crate::counter::buffer::Buffer;
use crate::counter::evicted::{EvictedCounter, Unused};
use crate::counter::state::Counter;
use crate::error::Result;
use crate::number::{Position, Span};
use crate::pg::lock::{Lock, Mode};
use crate::pg::{self, Local, report, transaction, worker};

const PATH: &str = "segid_counters";
const FORMAT: u64 = 2;

/// The shared memory, with the counters that the last shutdown saved. All who use counters get it
/// from here, so that none of them can miss a saved one.
pub fn restored() -> Result<&'static Shared> {
    let shared = area::get()?;
    let is_restored = &shared.atomics.is_restored;
    // Where no chunk can be allocated, nothing is drawn, and the saved counters can wait.
    if !is_restored.load(Acquire) && transaction::can_attempt() {
        Lock::server().during(Mode::Exclusive, || {
            if !is_restored.load(Acquire) {
                log_failure("read", restore(shared));
                is_restored.store(true, Release);
            }
        });
    }
    check_birth(shared).map(|()| shared)
}

/// Gives up the values under this database's OID, unless they are known to be its own. Each process
/// does this once, before it uses a counter.
fn check_birth(shared: &Shared) -> Result<()> {
    static IS_CHECKED: Local<Cell<bool>> = Local(Cell::new(false));
    if !IS_CHECKED.0.get() {
        let (database, birth) = (pg::database(), pg::database_birth()?);
        shared.with(|s| {
            if !s.births.replace(database, birth) {
                let own = s.slots.iter().filter(|(slot, _)| slot.key.database == database);
                own.for_each(|(slot, gate)| slot.counter.distrust(gate));
                s.visit_all_evicted(|tag| tag.database == database, Counter::distrust);
            }
        });
        IS_CHECKED.0.set(true);
    }
    Ok(())
}

fn restore(shared: &Shared) -> io::Result<()> {
    let mut file = match File::open(PATH) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        opened => BufReader::new(opened?),
    };
    let Some([FORMAT, first, second]) = read(&mut file)? else { return Ok(()) };
    let secret = Secret([first, second]);
    // Some counters are evicted already if an earlier attempt was cancelled.
    let is_same_secret = shared.with(|s| {
        if s.chunks.table().count() == 0 {
            s.chunks.header.secret = secret;
        }
        s.chunks.header.secret.0 == secret.0
    });
    if !is_same_secret {
        return Ok(());
    }
    while let Some(words) = read(&mut file)? {
        let record = decode(words, secret).ok_or(io::ErrorKind::InvalidData)?;
        let is_kept = eviction::with_room(shared, |s| match s.chunks.table().find(&record.key) {
            Some(_) => Ok(()),
            None => s.keep_evicted(record),
        });
        is_kept.map_err(|_| io::ErrorKind::OutOfMemory)?;
    }
    Ok(())
}

/// Stops all draws from the positions that are reserved now, and writes those to the file.
pub fn save(shared: &Shared) {
    // Otherwise the file that is there has all that is known.
    if shared.atomics.is_restored.load(Acquire) {
        let draft = format!("{PATH}.{}", worker::pid());
        let result = write_all(shared, &draft).and_then(|()| fs::rename(&draft, PATH));
        log_failure("write", result.inspect_err(|_| _ = fs::remove_file(&draft)));
    }
}

fn write_all(shared: &Shared, path: &str) -> io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    let (secret, capacity) = shared.with(|s| (s.chunks.header.secret, s.chunks.table().capacity()));
    write(&mut file, [FORMAT, secret.0[0], secret.0[1]])?;
    let mut write_each = |saved: Vec<(KeyDigest, Unused)>| {
        saved.into_iter().try_for_each(|(key, left)| write(&mut file, encode(key, left, secret)))
    };
    write_each(shared.with(|s| {
        let slots = s.slots.iter();
        slots
            .filter_map(|(slot, gate)| Some((slot.key.digest(secret), slot.counter.save(gate)?)))
            .collect()
    }))?;
    for first in (0..capacity).step_by(RECORDS) {
        write_each(shared.with(|s| {
            let save = |index| {
                let key = s.chunks.table().get(index)?.key;
                Some((key, s.visit_evicted(index, |counter, gate| counter.save(gate))??))
            };
            (first..first + RECORDS).filter_map(save).collect()
        }))?;
    }
    file.flush()
}

/// The words are the key's hash (two), its database, its name's hash, the row's hash, and the ends
/// of two segments.
fn encode(key: KeyDigest, unused: Unused, secret: Secret) -> [u64; 10] {
    let Unused::Saved { buffer, row_hash } = unused else {
        unreachable!("positions in use are never saved")
    };
    let [lower, upper] = buffer.segments();
    let (row_hash, ends) = (row_hash.0.get(), [lower.after, lower.last, upper.after, upper.last]);
    let ([a, b, c, d], tag) = (ends.map(|end| end.0 as u64), key.generator);
    let (database, name_hash) = (tag.database.to_u32().into(), tag.name_hash.into());
    let mut words = [key.hash[0], key.hash[1], database, name_hash, row_hash, a, b, c, d, 0];
    words[9] = checksum(&words[..9], secret);
    words
}

/// Returns `None` if the words are damaged.
fn decode(words: [u64; 10], secret: Secret) -> Option<Record> {
    let [first, second, database, name_hash, row_hash, ends @ .., sum] = words;
    let [a, b, c, d] = ends.map(|end| Position(end as i64));
    let row_hash =
        RowHash(NonZeroU64::new(row_hash).filter(|_| sum == checksum(&words[..9], secret))?);
    let (mut buffer, segments) =
        (Buffer::default(), [Span { after: a, last: b }, Span { after: c, last: d }]);
    segments.into_iter().filter(|span| !span.is_empty()).for_each(|span| buffer.push(span));
    let generator =
        GeneratorTag { database: (database as u32).into(), name_hash: name_hash as u32 };
    let (key, unused) =
        (KeyDigest { hash: [first, second], generator }, Unused::Saved { buffer, row_hash });
    Some(Record { key, evicted: EvictedCounter { unused, ..EvictedCounter::default() } })
}

fn checksum(words: &[u64], secret: Secret) -> u64 {
    let mut hasher = secret.hasher();
    words.iter().for_each(|word| hasher.write(&word.to_le_bytes()));
    hasher.finish()
}

/// Returns `None` at the end of the file.
fn read<const N: usize>(file: &mut impl Read) -> io::Result<Option<[u64; N]>> {
    let mut bytes = [[0; 8]; N];
    match file.read_exact(bytes.as_flattened_mut()) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
        result => result.map(|()| Some(bytes.map(u64::from_le_bytes))),
    }
}

fn write<const N: usize>(file: &mut impl Write, words: [u64; N]) -> io::Result<()> {
    file.write_all(words.map(u64::to_le_bytes).as_flattened())
}

fn log_failure(verb: &str, result: io::Result<()>) {
    if let Err(cause) = result {
        let message = format!("segid: could not {verb} file \"{PATH}\": {cause}");
        report::log(message, "Counters skip the values that were reserved at the shutdown.");
    }
}
