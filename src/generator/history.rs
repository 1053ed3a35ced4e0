//! What alterations have left behind.
//!
//! A *series* is the IDs that one set of counters has given. An alteration ends it if the counters
//! cannot simply go on. No later format may show an ID of a series that has ended.

use super::compiled::Generator;
use super::ended::{FIXED, RESET, SCRAMBLED, WIDENING};
use super::stored::Overflow;
use crate::format::overlap::Ids;
use crate::format::reader::{self, Reading};
use crate::hash::Digest;

impl Generator {
    /// Tells the counters in shared memory from those under the same scope and period before an
    /// alteration, whose values a member may still hold.
    pub fn counter_nonce(&self) -> i64 {
        match self.spec.history.len() {
            0 => self.spec.nonce,
            length => Digest(self.spec.nonce as u64).number(length as i64).0 as i64,
        }
    }

    /// Whether the counters of this series may have outgrown their padding, now or under an
    /// earlier `overflow`.
    pub(super) fn may_have_widened(&self) -> bool {
        self.cycle().is_none() && self.spec.scramble_key.is_none()
    }

    /// The entries that record the end of this series.
    pub(super) fn end_of_series(&self) -> impl Iterator<Item = String> {
        let kind = match self.spec.scramble_key {
            Some(_) => SCRAMBLED,
            None if self.may_have_widened() => WIDENING,
            None => FIXED,
        };
        let formats = self.spec.former_formats.iter().chain([&self.spec.format]);
        formats.map(move |format| format!("{kind}:{format}"))
    }

    /// The entry that records the end of this `reset`.
    pub(super) fn end_of_reset(&self) -> String {
        format!("{RESET}:{}", self.spec.reset.name())
    }

    /// The IDs that it gives from now on.
    pub(super) fn ids(&self) -> Ids<'_> {
        Ids { template: &self.template, widens: self.spec.overflow == Overflow::Widen }
    }

    /// Reads an ID of a series that has ended. Also returns whether its counter is scrambled.
    pub fn read_ended(&self, id: &str) -> Option<(Reading, bool)> {
        self.ended.iter().rev().find_map(|ended| {
            let reading = reader::read(&ended.template, id, ended.widens, self.spec.calendar())?;
            Some((reading, ended.is_scrambled))
        })
    }
}
