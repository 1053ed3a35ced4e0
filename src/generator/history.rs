//! What alterations have left behind. No later format may show an ID of a series that has ended.

use super::compiled::Generator;
use super::series::{Series, Terms, UNUSED};
use super::spec::Spec;
use super::stored::Overflow;
use crate::format::overlap::Ids;
use crate::format::template::Template;
use crate::hash::Digest;

impl Spec {
    /// Whether a series has ended after it issued IDs.
    pub fn has_ended_series(&self) -> bool {
        self.history.iter().any(|entry| !entry.starts_with(UNUSED))
    }
}

impl Generator {
    /// Tells the counters in shared memory from those under the same scope and period before an
    /// alteration, whose values a member may still hold.
    pub fn counter_nonce(&self) -> i64 {
        match self.spec.history.len() {
            0 => self.spec.nonce,
            length => Digest(self.spec.nonce as u64).number(length as i64).0 as i64,
        }
    }

    /// The index of the present series. Those that have ended come before it, and keep theirs.
    pub fn present(&self) -> usize {
        self.series.len() - 1
    }

    pub(super) fn ended(&self) -> &[Series] {
        &self.series[..self.present()]
    }

    /// The formats in which a series gave its IDs, the last one first.
    pub fn templates_of(&self, series: usize) -> &[Template] {
        let mut later = self.series[series..].iter().map(|series| &series.templates);
        later.find(|templates| !templates.is_empty()).expect("the present series has a format")
    }

    /// Whether the counters of this series may have outgrown their padding, now or under an
    /// earlier `overflow`.
    pub(super) fn may_have_widened(&self) -> bool {
        self.cycle().is_none() && self.spec.scramble_key.is_none()
    }

    /// The entries that record the end of this series. They leave out its scrambling key.
    pub(super) fn end_of_series(&self, formats_go_on: bool) -> Vec<String> {
        let formats = self.spec.former_formats.iter().chain([&self.spec.format]);
        let formats = Vec::from_iter(formats.filter(|_| !formats_go_on));
        let is_scrambled = self.spec.scramble_key.is_some();
        let terms = Terms::of(&self.spec, self.is_traceable() && !is_scrambled);
        terms.entries(&formats, is_scrambled, self.may_have_widened())
    }

    /// The IDs that it gives from now on.
    pub(super) fn ids(&self) -> Ids<'_> {
        Ids { template: &self.template, widens: self.spec.overflow == Overflow::Widen }
    }
}
