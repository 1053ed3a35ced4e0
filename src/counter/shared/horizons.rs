//! What this run of the server knows of each database's horizons.
//!
//! When the table is crowded, one database's entry may replace another's. The sequence of the
//! latter then looks as if another server had set it. That is safe, because IDs go on beyond it.

use crate::catalog::horizons::Kind;
use crate::counter::wrap::Horizon;
use crate::hash::mix;
use crate::pg::Oid;
use crate::time::Instant;

const ENTRIES: usize = 2048;
const PROBES: usize = 16;

#[derive(Clone, Copy)]
struct Entry {
    database: Oid,
    kind: Kind,
    sequence: Oid,
    horizon: Horizon,
}

pub struct Horizons {
    /// For each kind, what an earlier run of this server may have used without recording it.
    pub start_up: Option<[Instant; 2]>,
    /// For each kind, what this run has written to the file.
    pub in_file: [Horizon; 2],
    entries: [Option<Entry>; ENTRIES],
}

impl Default for Horizons {
    fn default() -> Self {
        Self { start_up: None, in_file: [Horizon::default(); 2], entries: [None; ENTRIES] }
    }
}

impl Horizons {
    pub fn get(&mut self, database: Oid, kind: Kind) -> Option<&mut Horizon> {
        self.entry(database, kind).map(|entry| &mut entry.horizon)
    }

    /// The horizon as far as both the database's sequence and the server's file have recorded it.
    pub fn usable(&mut self, database: Oid, kind: Kind) -> Option<Horizon> {
        let (own, file) = (*self.get(database, kind)?, self.in_file[kind as usize]);
        Some(Horizon {
            recorded: own.recorded.min(file.recorded),
            durable: own.durable.min(file.durable),
            ..own
        })
    }

    /// The horizon, unless it belongs to a sequence that the extension had before it was created
    /// again.
    pub fn of_sequence(&mut self, database: Oid, kind: Kind, sequence: Oid) -> Option<Horizon> {
        self.entry(database, kind)
            .filter(|entry| entry.sequence == sequence)
            .map(|entry| entry.horizon)
    }

    pub fn set(&mut self, database: Oid, kind: Kind, sequence: Oid, horizon: Horizon) {
        let new = Entry { database, kind, sequence, horizon };
        if let Some(entry) = self.entry(database, kind) {
            return *entry = new;
        }
        let oldest = self
            .neighbourhood(database)
            .iter_mut()
            .min_by_key(|entry| entry.map(|e| e.horizon.recorded));
        *oldest.expect("there are probes") = Some(new);
    }

    /// Keeps a database's cycling counters from all stamps up to `instant`.
    pub fn spend(&mut self, database: Oid, instant: Instant) {
        if let Some(horizon) = self.get(database, Kind::Stamp) {
            horizon.spent = horizon.spent.max(instant.min(horizon.recorded));
        }
    }

    /// Lowers every instant that concerns this database to `bound`.
    pub fn lower(&mut self, database: Oid, bound: Instant) {
        let lower = |h: &mut Horizon| {
            [&mut h.spent, &mut h.recorded, &mut h.durable]
                .into_iter()
                .for_each(|i| *i = bound.min(*i));
        };
        self.start_up = self.start_up.map(|kinds| kinds.map(|spent| spent.min(bound)));
        self.in_file.iter_mut().for_each(lower);
        Kind::ALL.into_iter().for_each(|kind| self.get(database, kind).into_iter().for_each(lower));
    }

    fn entry(&mut self, database: Oid, kind: Kind) -> Option<&mut Entry> {
        self.neighbourhood(database)
            .iter_mut()
            .flatten()
            .find(|e| e.database == database && e.kind == kind)
    }

    fn neighbourhood(&mut self, database: Oid) -> &mut [Option<Entry>] {
        &mut self.entries[mix(database.to_u32().into()) as usize % (ENTRIES - PROBES)..][..PROBES]
    }
}
