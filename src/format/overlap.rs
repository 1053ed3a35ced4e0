//! Whether two formats can show the same ID.
//!
//! Each format becomes an automaton over characters, and a search runs both at once. Letter case
//! does not count, since IDs are read without it. A date, a node or a check field counts as any
//! characters of its kind, so two formats that differ only in which of those are valid do overlap.

use std::collections::VecDeque;

use super::chars::Chars;
use super::reader::{self, MAX_DIGITS};
use super::template::{Field, Template};
use crate::hash::mix;
use crate::interrupt;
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
    fn common(self, other: Self) -> impl Iterator<Item = char> {
        let (literal, others) = match (self, other) {
            (Self::Literal(c), _) | (_, Self::Literal(c)) => (Some(c), ""),
            _ => (None, PREFERRED),
        };
        literal
            .into_iter()
            .chain(others.chars())
            .filter(move |&c| self.allows(c) && other.allows(c))
    }

    fn allows(self, c: char) -> bool {
        match self {
            Self::Literal(own) => own == c || own.to_lowercase().eq(c.to_lowercase()),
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

    fn symbol_between(&self, from: usize, to: usize) -> Symbol {
        self.steps[from].iter().find(|(_, next)| *next == to).expect("a step was taken").0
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
///
/// A format has fewer than 3,000 states. The search visits each pair of states at most once, and
/// keeps two bytes for it.
fn shortest_common(one: &Automaton, other: &Automaton) -> Option<Vec<Vec<char>>> {
    const UNREACHED: [u8; 2] = [0, 0];
    // For each pair, how many states each automaton moved on in the step that first reached it.
    let mut moves = vec![vec![]; one.steps.len()];
    let mut queue = VecDeque::from([(0, 0)]);
    let (mut a, mut b) = loop {
        interrupt::check();
        let (a, b) = queue.pop_front()?;
        if one.ends.contains(&a) && other.ends.contains(&b) {
            break (a, b);
        }
        for &(symbol, next_a) in &one.steps[a] {
            moves[next_a].resize(other.steps.len(), UNREACHED);
            for &(other_symbol, next_b) in &other.steps[b] {
                let is_new = (next_a, next_b) != (a, b) && moves[next_a][next_b] == UNREACHED;
                if is_new && symbol.common(other_symbol).next().is_some() {
                    let short = |by| u8::try_from(by).expect("a step skips at most a counter");
                    moves[next_a][next_b] = [short(next_a - a), short(next_b - b)];
                    queue.push_back((next_a, next_b));
                }
            }
        }
    };
    let mut places = vec![];
    while (a, b) != (0, 0) {
        let [by_a, by_b] = moves[a][b].map(usize::from);
        let symbols = (one.symbol_between(a - by_a, a), other.symbol_between(b - by_b, b));
        places.push(symbols.0.common(symbols.1).collect());
        (a, b) = (a - by_a, b - by_b);
    }
    places.reverse();
    Some(places)
}
