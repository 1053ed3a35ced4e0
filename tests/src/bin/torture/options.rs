//! The command line.

use std::time::Duration;

use crate::faults::{FAULTS, Fault};

pub const USAGE: &str =
    "usage: torture [--seconds N] [--ids N] [--faults N] [--seed S] [--limits] [--only TEXT]...
Runs until every given total is reached, or for 60 seconds if none is given.
  --limits     also provoke the documented limits, and count the repeats that they allow
  --only TEXT  deal only the faults with TEXT in their name";

pub struct Options {
    pub seed: u64,
    pub duration: Duration,
    pub ids: u64,
    pub faults: u64,
    pub provokes_limits: bool,
    /// The faults to deal.
    pub deck: Vec<&'static Fault>,
}

impl Options {
    pub fn parse(mut arguments: impl Iterator<Item = String>) -> Result<Self, String> {
        let (mut seed, mut seconds, mut ids, mut faults) = (fastrand::u32(..).into(), 0, 0, 0);
        let (mut provokes_limits, mut only) = (false, Vec::new());
        while let Some(name) = arguments.next() {
            let option = match name.as_str() {
                "--seed" => &mut seed,
                "--seconds" => &mut seconds,
                "--ids" => &mut ids,
                "--faults" => &mut faults,
                "--limits" => {
                    provokes_limits = true;
                    continue;
                }
                "--only" => {
                    only.push(arguments.next().ok_or("--only takes a part of a fault's name")?);
                    continue;
                }
                _ => return Err(format!("unknown option {name}")),
            };
            let value = arguments.next().unwrap_or_default();
            let number = value.replace([',', '_'], "").parse();
            *option =
                number.map_err(|_| format!("{name} takes a whole number, not \"{value}\""))?;
        }
        let seconds = if [seconds, ids, faults] == [0; 3] { 60 } else { seconds };
        let deck = choose_faults(provokes_limits, &only)?;
        Ok(Self {
            seed,
            duration: Duration::from_secs(seconds),
            ids,
            faults,
            provokes_limits,
            deck,
        })
    }
}

fn choose_faults(provokes_limits: bool, only: &[String]) -> Result<Vec<&'static Fault>, String> {
    let mut deck: Vec<_> = FAULTS.iter().filter(|f| provokes_limits || !f.provokes_limit).collect();
    let names: Vec<_> = deck.iter().map(|fault| fault.name).collect();
    if let Some(text) = only.iter().find(|&text| !names.iter().any(|name| name.contains(text))) {
        return Err(format!("no fault has \"{text}\" in its name: {}", names.join(", ")));
    }
    deck.retain(|fault| only.is_empty() || only.iter().any(|text| fault.name.contains(text)));
    Ok(deck)
}
