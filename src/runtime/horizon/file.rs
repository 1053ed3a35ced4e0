//! `segid_horizon` in the data directory: how far this server's databases have gone between them.
//!
//! Snowflakes are unique across databases, but one database cannot read another's sequence. A
//! stored format: the timeline, an instant for each kind of horizon, and the highest reading of the
//! clock, each as 64 bits, little-endian. A file that 0.1.0 wrote lacks the last.

use std::fs::File;
use std::io::{self, Write};

use crate::catalog::horizons::Kind;
use crate::error::{Error, Result};
use crate::pg::wal;
use crate::runtime::shared::word_file::{read_words, to_bytes};

const PATH: &str = "segid_horizon";

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct HorizonFile {
    /// Of the server that wrote it. The file is not replicated, so on another timeline it is old.
    pub timeline: i64,
    /// For each kind of horizon.
    pub instants: [i64; 2],
    /// The latest time that this server's clock has shown at a write. No user can raise it.
    pub clock: i64,
}

impl HorizonFile {
    pub fn read() -> Result<Self> {
        let words = read_words(PATH.as_ref()).map_err(failure)?;
        let clock = words.get(3).copied().unwrap_or(0);
        Ok(match words[..] {
            [timeline, snowflake, stamp, ..] => {
                Self { timeline, instants: [snowflake, stamp], clock }
            }
            _ => Self { timeline: 1, instants: [0; 2], clock },
        })
    }

    pub fn raised(mut self, kind: Kind, instant: i64, now: i64) -> Self {
        self.instants[kind as usize] = instant.max(self.instants[kind as usize]);
        Self { clock: self.clock.max(now), ..self }
    }

    /// Overwrites in place, in less than a sector.
    pub fn write(self, must_last: bool) -> Result<()> {
        let write = || {
            let mut file = File::options().create(true).write(true).truncate(false).open(PATH)?;
            let [snowflake, stamp] = self.instants;
            file.write_all(&to_bytes(&[self.timeline, snowflake, stamp, self.clock]))?;
            if must_last && wal::is_fsync_on() { file.sync_data() } else { Ok(()) }
        };
        write().map_err(failure)
    }
}

fn failure(cause: io::Error) -> Box<Error> {
    Error::File { path: PATH.into(), cause }.into()
}
