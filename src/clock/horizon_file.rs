//! The file `segid_horizon` in the data directory: the highest horizons of this server's databases.
//!
//! Snowflakes are unique across databases, but one database cannot read another's sequence.
//!
//! This is a stored format. It has five words of 64 bits, little-endian: the timeline's number, the
//! snowflake horizon, the stamp horizon, the highest reading of the clock, and the system
//! identifier. The middle three are microseconds since 1970. A file that 0.1.0 wrote lacks the last
//! two.

use std::fs::{self, File};
use std::io::{self, Write};

use crate::catalog::horizons::Kind;
use crate::error::{Error, Result};
use crate::pg::wal::{self, Timeline};
use crate::time::Instant;

const PATH: &str = "segid_horizon";

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct HorizonFile {
    /// The timeline of the server that wrote the file. The file is not replicated, so a different
    /// timeline means that this server was promoted and that the file is out of date.
    pub timeline: Timeline,
    /// The horizon of each kind.
    pub instants: [Instant; 2],
    /// The latest time that this server's clock has shown at a write. No user can raise it.
    pub clock: Instant,
}

impl HorizonFile {
    pub fn read() -> Result<Self> {
        let words = read_words().map_err(failure)?;
        let clock = words.get(3).copied().map_or(Instant::EPOCH, Instant::from_micros);
        let (number, instants) = match words[..] {
            [number, snowflake, stamp, ..] => {
                (number, [snowflake, stamp].map(Instant::from_micros))
            }
            _ => (1, [Instant::EPOCH; 2]),
        };
        // A file that names no system may have come from any. On timeline 1 that does not matter,
        // since no promotion leads there.
        let presumed = if number == 1 { wal::timeline().system } else { 0 };
        let timeline = Timeline { number, system: words.get(4).copied().unwrap_or(presumed) };
        Ok(Self { timeline, instants, clock })
    }

    pub fn raised(mut self, kind: Kind, instant: Instant, now: Instant) -> Self {
        self.instants[kind as usize] = instant.max(self.instants[kind as usize]);
        Self { clock: self.clock.max(now), ..self }
    }

    /// Overwrites the file in place. It is smaller than a sector, so a crash cannot tear it.
    pub fn write(self, must_last: bool) -> Result<()> {
        let write = || {
            let mut file = File::options().create(true).write(true).truncate(false).open(PATH)?;
            let [snowflake, stamp] = self.instants.map(Instant::micros);
            let Timeline { number, system } = self.timeline;
            let words = [number, snowflake, stamp, self.clock.micros(), system];
            file.write_all(words.map(i64::to_le_bytes).as_flattened())?;
            if must_last && wal::is_fsync_on() { file.sync_data() } else { Ok(()) }
        };
        write().map_err(failure)
    }
}

/// A file that does not exist has none.
fn read_words() -> io::Result<Vec<i64>> {
    match fs::read(PATH) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(vec![]),
        bytes => Ok(bytes?.as_chunks().0.iter().map(|&word| i64::from_le_bytes(word)).collect()),
    }
}

fn failure(cause: io::Error) -> Box<Error> {
    Error::File { path: PATH.into(), cause }.into()
}
