//! Where the time, the node and the counter stand in an ID. A stored format.

use super::tick::{Family, State};
use crate::error::{Error, Result};
use crate::time::calendar::{Date, Moment};
use crate::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub family: Family,
    time_bits: u32,
    node_bits: u32,
    node_shift: u32,
    counter_shift: u32,
    time_shift: u32,
    /// In ticks since 1970.
    epoch: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parts {
    pub instant: Instant,
    pub node: i64,
    pub counter: i64,
}

impl Layout {
    pub const TWITTER: Self = Self::new(Family::Twitter, 41, 10, false, 1_288_834_974_657);
    const ALL: [Self; 3] = [
        Self::TWITTER,
        Self::new(Family::Js, 41, 4, false, 1_767_225_600_000),
        Self::new(Family::Sonyflake, 39, 16, true, 1_409_529_600_000),
    ];

    const fn new(
        family: Family,
        time_bits: u32,
        node_bits: u32,
        node_is_last: bool,
        epoch_millis: i64,
    ) -> Self {
        let counter_bits = family.counter_bits();
        Self {
            family,
            time_bits,
            node_bits,
            node_shift: if node_is_last { 0 } else { counter_bits },
            counter_shift: if node_is_last { node_bits } else { 0 },
            time_shift: node_bits + counter_bits,
            epoch: family.tick_at(Instant::from_micros(epoch_millis * 1_000)),
        }
    }

    /// Reads `'twitter'`, `'twitter@2015-01-01'` or `'twitter@1314220021721'`.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, epoch) = text.split_once('@').map_or((text, None), |(n, e)| (n, Some(e)));
        let hint = "Use 'twitter', 'js' or 'sonyflake'. An epoch is a date, as in \
                    'twitter@2015-01-01', or milliseconds since 1970, as in 'twitter@1314220021721'.";
        let invalid = || Error::option("layout", text, hint);
        let is_named = |layout: &Self| layout.family.name().eq_ignore_ascii_case(name.trim());
        let mut layout = Self::ALL.into_iter().find(is_named).ok_or_else(invalid)?;
        if let Some(epoch) = epoch {
            let epoch = parse_date(epoch.trim()).or_else(|| parse_millis(epoch.trim()));
            layout.epoch = layout.family.tick_at(epoch.ok_or_else(invalid)?);
        }
        Ok(layout)
    }

    /// Refuses a node or a time that the layout has no room for.
    #[inline]
    pub fn compose(&self, state: State, node: i64) -> Result<i64> {
        let elapsed = state.tick() - self.epoch;
        if elapsed >> self.time_bits != 0 || node >> self.node_bits != 0 {
            return Err(self.misfit(elapsed, node));
        }
        let low = node << self.node_shift | state.counter() << self.counter_shift;
        Ok(elapsed << self.time_shift | low)
    }

    pub fn decode(&self, id: i64) -> Result<Parts> {
        let bits = self.time_bits + self.time_shift;
        if id >> bits != 0 {
            let (name, most) = (self.family.name(), (1_u64 << bits) - 1);
            let hint = format!("IDs of layout '{name}' run from 0 to {most}.");
            return Err(Error::option("id", id, hint));
        }
        let field = |shift: u32, bits: u32| id >> shift & ((1 << bits) - 1);
        Ok(Parts {
            instant: self.family.start_of((id >> self.time_shift) + self.epoch),
            node: field(self.node_shift, self.node_bits),
            counter: field(self.counter_shift, self.family.counter_bits()),
        })
    }

    /// The lowest ID of an instant; 0 before the epoch.
    pub fn lowest(&self, instant: Instant) -> Result<i64> {
        let tick = self.family.tick_at(instant.round_down(self.family.tick_length()));
        let elapsed = (tick - self.epoch).max(0);
        if elapsed >> self.time_bits != 0 {
            return Err(self.misfit(elapsed, 0));
        }
        Ok(elapsed << self.time_shift)
    }

    #[cold]
    fn misfit(&self, elapsed: i64, node: i64) -> Box<Error> {
        let (name, most) = (self.family.name(), (1 << self.node_bits) - 1);
        if node > most {
            return Error::NodeTooLarge { node, most, place: format!("layout '{name}'") }.into();
        }
        let epoch = Moment::from_local(self.family.start_of(self.epoch).to_local(Duration::ZERO));
        let layout = epoch.map_or(name.into(), |epoch| format!("{name}@{}", epoch.date));
        Error::OutsideEpoch { layout, is_spent: elapsed > 0 }.into()
    }
}

fn parse_date(text: &str) -> Option<Instant> {
    let numbers: Vec<u16> = text.split('-').map(|n| n.parse().ok()).collect::<Option<_>>()?;
    let &[year, month, day] = numbers.as_slice() else { return None };
    let date = Date::new(year.into(), month.into(), day.into()).filter(|d| d.is_showable())?;
    Some(Moment::midnight(date).local().to_instant(Duration::ZERO))
}

/// A shorter number, other than 0, is more likely seconds or a date than an epoch before 1973. A
/// longer one is more likely microseconds.
fn parse_millis(text: &str) -> Option<Instant> {
    let is_millis = text == "0" || (12..=13).contains(&text.len());
    let digits = (is_millis && text.bytes().all(|c| c.is_ascii_digit())).then_some(text)?;
    Some(Instant::EPOCH + Duration::millis(digits.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn published_ids_decode_and_compose() {
        for (layout, id, millis, node, counter) in [
            ("twitter", 1_050_118_621_198_921_728, 1_539_202_764_211, 347, 0),
            (" Twitter @ 2015-01-01", 175_928_847_299_117_063, 1_462_015_105_796, 32, 7),
            ("twitter@1420070400000", 175_928_847_299_117_063, 1_462_015_105_796, 32, 7),
            ("sonyflake", 282_536_111_597_682_687, 1_577_934_245_670, 65_535, 255),
        ] {
            let (layout, instant) =
                (Layout::parse(layout).unwrap(), Instant::from_micros(millis * 1_000));
            assert_eq!(layout.decode(id).unwrap(), Parts { instant, node, counter });
            let state = State::new(layout.family.tick_at(instant), counter);
            assert_eq!(layout.compose(state, node).unwrap(), id);
        }
    }

    #[test]
    fn nothing_spills_out_of_its_field() {
        for layout in Layout::ALL {
            let last_tick = layout.epoch + (1 << layout.time_bits) - 1;
            let last = State::new(last_tick, (1 << layout.family.counter_bits()) - 1);
            let highest = if layout.family == Family::Js { (1 << 53) - 1 } else { i64::MAX };
            assert_eq!(layout.compose(last, (1 << layout.node_bits) - 1).unwrap(), highest);
            assert!(layout.compose(last, 1 << layout.node_bits).is_err());
            assert!(layout.compose(State::new(last_tick + 1, 0), 0).is_err());
            assert!(layout.compose(State::new(layout.epoch - 1, 0), 0).is_err());
        }
    }
}
