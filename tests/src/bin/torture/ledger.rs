//! Every ID that a client saw, kept outside the servers and checked as it arrives.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::history::{History, Origin};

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
    /// How many repeats and steps back fell under a documented limit.
    pub excused: AtomicU64,
}

impl Ledger {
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
                    let what = || format!("repeat: {name} issued {} twice", start.max(first));
                    self.excuse(pair, what)?;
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
        for mark in marks.iter().rev().take_while(|mark| mark.highest_yet >= low) {
            if mark.high >= low && mark.origin.ended < origin.began {
                let what = || format!("disorder: {name} issued {low} after {}", mark.high);
                self.excuse([&mark.origin, &origin], what)?;
            }
        }
        add_mark(marks, origin, high);
        Ok(())
    }

    /// Notes that all that `site` issues from now on must exceed `past`.
    pub fn expect_past(&self, name: &str, site: &'static str, past: u128) {
        let origin = Origin::committed(site, Instant::now());
        add_mark(self.series(name).lock().unwrap().marks.entry(site).or_default(), origin, past);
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

    fn excuse(&self, [earlier, later]: [&Origin; 2], what: impl Fn() -> String) -> Verdict {
        if !self.history.excuses(earlier, later) {
            return Err(format!("{}\n  earlier: {earlier:?}\n  later: {later:?}", what()));
        }
        self.excused.fetch_add(1, Relaxed);
        Ok(())
    }

    fn series(&self, name: &str) -> Arc<Mutex<Series>> {
        self.series.lock().unwrap().entry(name.into()).or_default().clone()
    }
}

fn add_mark(marks: &mut Vec<Mark>, origin: Origin, high: u128) {
    let highest_yet = marks.last().map_or(high, |mark| mark.highest_yet.max(high));
    marks.push(Mark { origin, high, highest_yet });
}
