//! Reading IDs as people type them, which `segid.adopt` does.

use super::compiled::Generator;
use super::rules;
use crate::format::reader::{self, MAX_ID_BYTES, Reading};

impl Generator {
    /// Reads an ID that may have another padding, or a suffix after a separator. An exact match in
    /// any format comes first, even one of a series that has ended, which gives `None`.
    pub fn read_as_typed(&self, id: &str) -> Option<Reading> {
        let id = id.trim();
        // No longer head can be an ID, so the rest of a long value needs no search.
        let start = &id[..id.ceil_char_boundary(MAX_ID_BYTES + 1)];
        let separators = start.rmatch_indices(|c: char| !c.is_alphanumeric());
        for head in [id].into_iter().chain(separators.map(|(at, _)| &id[..at])) {
            match self.read(head) {
                None if self.read_ended(head).is_some() => return None,
                exact => match exact.or_else(|| self.read_with_any_padding(head)) {
                    None => {}
                    reading => return reading,
                },
            }
        }
        None
    }

    fn read_with_any_padding(&self, id: &str) -> Option<Reading> {
        let templates = [&self.template].into_iter().chain(&self.former_templates);
        let mut unambiguous =
            templates.filter(|t| t.picture.is_none() && rules::counter_stands_apart(t));
        unambiguous.find_map(|template| {
            let (mut template, room) =
                (template.clone(), id.len().checked_sub(template.fixed_width())?);
            (1..=room.min(18)).find_map(|width| {
                template.seq_width = Some(width);
                reader::read(&template, id, false, self.spec.calendar())
            })
        })
    }
}
