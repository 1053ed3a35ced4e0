//! Every ID that a client saw, kept outside the servers and checked as it arrives.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use crate::history::{History, Origin};
use crate::limits::Limit;
use crate::totals::Tally;

/// A broken promise, in words.
pub type Verdict = Result<(), String>;

/// IDs in the order drawn, as runs of consecutive numbers with both ends included.
#[derive(Debug, Default)]
pub struct Runs(Vec<(u128, u128)>);

impl Runs {
    pub fn push(&mut self, id: u128) {
        match self.0.last_mut() {
            Some((_, last)) if *last + 1 == id => *last = id,
            _ => self.0.push((id, id)),
        }
    }

    pub fn last(&self) -> Option<u128> {
        self.0.last().map(|&(_, last)| last)
    }

    fn count_up_to(&self, bound: u128) -> u64 {
        let runs = self.0.iter().filter(|&&(first, _)| first <= bound);
        runs.map(|&(first, last)| (last.min(bound) - first + 1) as u64).sum()
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|(first, last)| (last - first + 1) as u64).sum()
    }
}

impl FromIterator<u128> for Runs {
    fn from_iter<I: IntoIterator<Item = u128>>(ids: I) -> Self {
        let mut runs = Self::default();
        ids.into_iter().for_each(|id| runs.push(id));
        runs
    }
}

/// The rest of a run, beside its first ID. Small, since a run of random IDs holds only one.
#[derive(Clone, Copy)]
struct Extent {
    more: u32,
    origin: u32,
}

impl Extent {
    fn last(self, first: u128) -> u128 {
        first + u128::from(self.more)
    }
}

/// A point that a server's later draws must pass.
struct Mark {
    origin: Origin,
    high: u128,
    /// The highest of this mark and all before it.
    highest_yet: u128,
}

/// IDs that must all differ.
#[derive(Default)]
struct Series {
    origins: Vec<Origin>,
    /// Each holds disjoint runs. There is a second only if a documented limit allowed a repeat.
    layers: Vec<BTreeMap<u128, Extent>>,
    marks: HashMap<&'static str, Vec<Mark>>,
}

#[derive(Default)]
pub struct Ledger {
    pub history: History,
    series: Mutex<HashMap<String, Arc<Mutex<Series>>>>,
    /// Whether the run provokes the documented limits. If not, nothing is excused.
    pub allows_limits: bool,
    /// For each limit, how many IDs it let repeat.
    pub repeats: Tally,
    /// For each limit, how many IDs it let come out below an earlier one.
    pub steps_back: Tally,
}

impl Ledger {
    pub fn new(allows_limits: bool) -> Self {
        let ledger = Self { allows_limits, ..Self::default() };
        for limit in Limit::ALL {
            ledger.repeats.add(limit.name(), 0);
            ledger.steps_back.add(limit.name(), 0);
        }
        ledger
    }

    /// Adds IDs, none of which may have been seen before.
    pub fn check_unique(&self, name: &str, origin: Origin, ids: &Runs) -> Verdict {
        let series = self.series(name);
        let series = &mut *series.lock().unwrap();
        let index = series.origins.len() as u32;
        series.origins.push(origin);
        for &(first, last) in &ids.0 {
            let reaches = |&(start, extent): &(&u128, &Extent)| extent.last(*start) >= first;
            let mut free = None;
            for (depth, layer) in series.layers.iter().enumerate() {
                let mut overlaps = layer.range(..=last).rev().take_while(reaches).peekable();
                if overlaps.peek().is_none() {
                    free.get_or_insert(depth);
                }
                for (&start, extent) in overlaps {
                    let mut pair = [&series.origins[extent.origin as usize], &origin];
                    pair.sort_by_key(|origin| origin.began);
                    let (low, high) = (start.max(first), extent.last(start).min(last));
                    let what = || format!("repeat: {name} issued {low} twice");
                    let limit = self.excuse(pair, [low, high], what)?;
                    self.repeats.add(limit.name(), (high - low + 1) as u64);
                }
            }
            let extent = Extent { more: (last - first).try_into().unwrap(), origin: index };
            match free {
                Some(depth) => _ = series.layers[depth].insert(first, extent),
                None => series.layers.push(BTreeMap::from([(first, extent)])),
            }
        }
        Ok(())
    }

    /// Checks that IDs rise, from above all that their server had returned before they were asked
    /// for.
    pub fn check_order(&self, name: &str, origin: Origin, ids: &Runs) -> Verdict {
        let (Some(&(low, _)), Some(&(_, high))) = (ids.0.first(), ids.0.last()) else {
            return Ok(());
        };
        if let Some(pair) = ids.0.windows(2).find(|pair| pair[1].0 <= pair[0].1) {
            let (before, after) = (pair[0].1, pair[1].0);
            return Err(format!("disorder: {name} issued {after} after {before}\n  {origin:?}"));
        }
        let series = self.series(name);
        let mut series = series.lock().unwrap();
        let marks = series.marks.entry(origin.site).or_default();
        let mut highest_excused = None;
        for mark in marks.iter().rev().take_while(|mark| mark.highest_yet >= low) {
            if mark.high >= low && mark.origin.ended < origin.began {
                let what = || format!("disorder: {name} issued {low} after {}", mark.high);
                let limit = self.excuse([&mark.origin, &origin], [mark.high; 2], what)?;
                highest_excused = highest_excused.max(Some((mark.high, limit.name())));
            }
        }
        if let Some((passed, limit)) = highest_excused {
            self.steps_back.add(limit, ids.count_up_to(passed));
        }
        add_mark(marks, origin, high);
        Ok(())
    }

    /// Notes that all that the site of `origin` issues from now on must exceed `past`.
    pub fn expect_past(&self, name: &str, origin: Origin, past: u128) {
        let series = self.series(name);
        add_mark(series.lock().unwrap().marks.entry(origin.site).or_default(), origin, past);
    }

    /// Checks that the `stored` numbers of a gapless counter are 1 to its `max_id`, each once, and
    /// that no client was told of the commit of any other.
    pub fn check_gapless(&self, name: &str, mut stored: Vec<u128>, max_id: u128) -> Verdict {
        stored.sort_unstable();
        if let Some(pair) = stored.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(format!("repeat: {name} stored {} twice", pair[0]));
        }
        let series = self.series(name);
        let series = series.lock().unwrap();
        let ends = series.layers.iter().filter_map(BTreeMap::last_key_value);
        let seen = ends.map(|(&first, extent)| extent.last(first)).max().unwrap_or(0);
        match (1..=max_id.max(seen)).find(|number| stored.binary_search(number).is_err()) {
            Some(missing) => Err(format!("gap: {name} has no row numbered {missing}")),
            None if stored.len() as u128 != max_id => {
                Err(format!("{name} has {} rows, but its counter is at {max_id}", stored.len()))
            }
            None => Ok(()),
        }
    }

    /// The limit that covers the earlier draw's IDs from `ids[0]` to `ids[1]`, or the complaint.
    fn excuse(
        &self,
        draws: [&Origin; 2],
        ids: [u128; 2],
        what: impl Fn() -> String,
    ) -> Result<Limit, String> {
        let [earlier, later] = draws;
        Limit::find(&self.history, draws, ids)
            .filter(|_| self.allows_limits)
            .ok_or_else(|| format!("{}\n  earlier: {earlier:?}\n  later: {later:?}", what()))
    }

    fn series(&self, name: &str) -> Arc<Mutex<Series>> {
        self.series.lock().unwrap().entry(name.into()).or_default().clone()
    }
}

fn add_mark(marks: &mut Vec<Mark>, origin: Origin, high: u128) {
    let highest_yet = marks.last().map_or(high, |mark| mark.highest_yet.max(high));
    marks.push(Mark { origin, high, highest_yet });
}
