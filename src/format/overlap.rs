//! Whether two formats can show the same ID.
//!
//! Each format becomes an automaton over characters, and a search runs both at once. Letter case
//! does not count, since IDs are read without it. A date, a node or a check field counts as any
//! characters of its kind, so two formats that differ only in which of those are valid do overlap.

use std::collections::{HashMap, VecDeque};

use super::chars::Chars;
use super::reader::{self, MAX_DIGITS};
use super::template::{Field, Template};
use crate::hash::mix;
use crate::time::calendar::{Calendar, Part};

/// Ones come first, because they make a valid date in every field.
const PREFERRED: &str = "1023456789ABCDEFGHIJKLMNOPQRSTUVWXYZ-/. ";

/// The IDs of one format.
#[derive(Clone, Copy)]
pub struct Ids<'a> {
    pub template: &'a Template,
    /// Whether its counter can outgrow its padding.
    pub widens: bool,
}

#[derive(Clone, Copy)]
enum Symbol {
    Literal(char),
    OneOf(Chars),
}

impl Symbol {
    /// The characters that both allow.
    fn common(self, other: Self) -> Vec<char> {
        let literal = [self, other].into_iter().find_map(|symbol| match symbol {
            Self::Literal(c) => Some(c),
            Self::OneOf(_) => None,
        });
        let candidates = literal.map_or_else(|| PREFERRED.chars().collect(), |c| vec![c]);
        candidates.into_iter().filter(|&c| self.allows(c) && other.allows(c)).collect()
    }

    fn allows(self, c: char) -> bool {
        match self {
            Self::Literal(own) => own.to_lowercase().eq(c.to_lowercase()),
            Self::OneOf(chars) => chars.meets(Chars::one(c)),
        }
    }
}

struct Automaton {
    /// For each state, the symbols that can follow and the states that they lead to.
    steps: Vec<Vec<(Symbol, usize)>>,
    /// The states in which an ID can end.
    ends: Vec<usize>,
}

impl Automaton {
    fn of(Ids { template, widens }: Ids) -> Self {
        let mut all = Self { steps: vec![vec![]], ends: vec![0] };
        for field in &template.fields {
            let (before, places) = (all.ends.clone(), template.places(field));
            match field {
                Field::Text(text) => text.chars().for_each(|c| all.push(Symbol::Literal(c))),
                _ => places.iter().for_each(|&chars| all.push(Symbol::OneOf(chars))),
            }
            match field {
                Field::Scope => {
                    all.steps[all.ends[0]].push((Symbol::OneOf(Chars::ANY), all.ends[0]))
                }
                Field::Date(Part::RomanMonth) => all.push_up_to(3, places[0]),
                Field::Seq
                    if template.picture.is_none() && (widens || template.seq_width.is_none()) =>
                {
                    // A value that has outgrown its padding does not begin with a zero.
                    let padded = std::mem::replace(&mut all.ends, before);
                    all.push(Symbol::OneOf(Chars::of(b"123456789")));
                    places.iter().for_each(|&digit| all.push(Symbol::OneOf(digit)));
                    all.push_up_to(MAX_DIGITS - places.len() - 1, Chars::DIGITS);
                    all.ends.extend(padded);
                }
                _ => {}
            }
        }
        all
    }

    fn push(&mut self, symbol: Symbol) {
        let next = self.steps.len();
        self.steps.push(vec![]);
        for end in std::mem::replace(&mut self.ends, vec![next]) {
            self.steps[end].push((symbol, next));
        }
    }

    fn push_up_to(&mut self, most: usize, chars: Chars) {
        let mut shorter: Vec<usize> = vec![];
        for _ in 0..most {
            shorter.extend(&self.ends);
            self.push(Symbol::OneOf(chars));
        }
        self.ends.extend(shorter);
    }
}

/// An ID that both formats could show, if there is one. Where it can, this finds one whose dates
/// and check characters are valid in both.
pub fn common_id(one: Ids, other: Ids, calendar: Calendar) -> Option<String> {
    let places = shortest_common(&Automaton::of(one), &Automaton::of(other))?;
    let nth = |n: u64| -> String {
        let index = |place: u64| if n == 0 { 0 } else { mix(mix(n) ^ place) as usize };
        // Most places keep their first choice, which keeps a date valid.
        let choose = |(chars, place): (&Vec<char>, u64)| match index(place) % 4 {
            0 => chars[index(place) / 4 % chars.len()],
            _ => chars[0],
        };
        places.iter().zip(0..).map(choose).collect()
    };
    let is_valid = |id: &String| {
        [one, other]
            .iter()
            .all(|ids| reader::read(ids.template, id, ids.widens, calendar).is_some())
    };
    Some((0..2000).map(nth).find(is_valid).unwrap_or_else(|| nth(0)))
}

/// What can stand in each place of the shortest text that both accept.
fn shortest_common(one: &Automaton, other: &Automaton) -> Option<Vec<Vec<char>>> {
    let mut reached_from = HashMap::new();
    let mut queue = VecDeque::from([(0, 0)]);
    while let Some(mut states) = queue.pop_front() {
        if one.ends.contains(&states.0) && other.ends.contains(&states.1) {
            let mut places = vec![];
            while let Some((before, chars)) = reached_from.remove(&states) {
                places.insert(0, chars);
                states = before;
            }
            return Some(places);
        }
        for &(a, first) in &one.steps[states.0] {
            for &(b, second) in &other.steps[states.1] {
                let chars = a.common(b);
                if !chars.is_empty() && !reached_from.contains_key(&(first, second)) {
                    reached_from.insert((first, second), (states, chars));
                    queue.push_back((first, second));
                }
            }
        }
    }
    None
}
