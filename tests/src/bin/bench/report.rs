//! Markdown tables, and the comparisons in them.

use crate::contender::Contender;
use crate::rounds::Sample;

/// A row of a comparison.
#[derive(Clone, Copy)]
pub struct Entry {
    pub contender: Contender,
    /// What it is compared with, which must have a row too.
    pub baseline: Option<Contender>,
    /// The speed to reach, as a multiple of the baseline's.
    pub target: Option<f64>,
    /// A higher speed that would be welcome.
    aim: Option<f64>,
}

impl Entry {
    pub const fn of(contender: Contender) -> Self {
        Self { contender, baseline: None, target: None, aim: None }
    }

    pub const fn beside(self, baseline: Contender) -> Self {
        Self { baseline: Some(baseline), ..self }
    }

    pub const fn at_least(self, target: f64) -> Self {
        Self { target: Some(target), ..self }
    }

    pub const fn aiming_for(self, aim: f64) -> Self {
        Self { aim: Some(aim), ..self }
    }

    /// Its own figure over its baseline's.
    pub fn ratio(&self, figure: impl Fn(Contender) -> Sample) -> Option<f64> {
        self.baseline.map(|baseline| figure(self.contender).over(&figure(baseline)))
    }

    /// The cells "Speed" and "Target", given its speed as a multiple of its baseline's.
    pub fn comparison(&self, speed: Option<f64>) -> [String; 2] {
        let Some((speed, baseline)) = speed.zip(self.baseline) else {
            return Default::default();
        };
        let goals =
            [("≥", self.target), ("aim", self.aim)].into_iter().filter_map(|(kind, goal)| {
                goal.map(|goal| verdict(&format!("{kind} {goal:.2} ×"), speed >= goal))
            });
        [format!("{speed:.2} × {}", baseline.label), goals.collect::<Vec<_>>().join("; ")]
    }
}

pub fn verdict(target: &str, met: bool) -> String {
    format!("{target}, {}", if met { "met" } else { "missed" })
}

pub fn heading(title: &str) {
    println!("\n## {title}");
}

/// Prints a caption and a table whose columns line up in a terminal too.
pub fn table(caption: &str, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    let mut lines = vec![header.iter().map(ToString::to_string).collect::<Vec<_>>()];
    lines.extend(rows);
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    let widths: Vec<_> = (0..header.len()).filter_map(width).collect();
    lines.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    println!("\n{caption}\n");
    for line in lines {
        let cells = line.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
        println!("| {} |", cells.collect::<Vec<_>>().join(" | "));
    }
}

/// Prints a table of times in `unit`, with the speed of each entry beside its baseline's.
pub fn times(caption: &str, unit: &str, entries: &[Entry], time: impl Fn(Contender) -> Sample) {
    let rows = entries.iter().map(|entry| {
        let own = time(entry.contender);
        let [speed, target] = entry.comparison(entry.ratio(&time).map(f64::recip));
        vec![entry.contender.label.into(), number(own.median()), range(&own), speed, target]
    });
    table(caption, &["ID", unit, "Range", "Speed", "Target"], rows);
}

pub fn range(sample: &Sample) -> String {
    let (least, most) = sample.range();
    format!("{}–{}", number(least), number(most))
}

/// Groups the thousands, and keeps a decimal below 100.
pub fn number(value: f64) -> String {
    if value < 100.0 {
        return format!("{value:.1}");
    }
    let mut digits = format!("{value:.0}");
    for position in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(position, ',');
    }
    digits
}
