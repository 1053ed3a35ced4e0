//! The command line.

use std::time::Duration;

pub const USAGE: &str = "usage: torture [--seconds N] [--ids N] [--faults N] [--seed S]
Runs until every given total is reached, or for 60 seconds if none is given.";

pub struct Options {
    pub seed: u64,
    pub duration: Duration,
    pub ids: u64,
    pub faults: u64,
}

impl Options {
    pub fn parse(mut arguments: impl Iterator<Item = String>) -> Result<Self, String> {
        let (mut seed, mut seconds, mut ids, mut faults) = (fastrand::u32(..).into(), 0, 0, 0);
        while let Some(name) = arguments.next() {
            let option = match name.as_str() {
                "--seed" => &mut seed,
                "--seconds" => &mut seconds,
                "--ids" => &mut ids,
                "--faults" => &mut faults,
                _ => return Err(format!("unknown option {name}")),
            };
            let value = arguments.next().unwrap_or_default();
            let number = value.replace([',', '_'], "").parse();
            *option =
                number.map_err(|_| format!("{name} takes a whole number, not \"{value}\""))?;
        }
        let seconds = if [seconds, ids, faults] == [0; 3] { 60 } else { seconds };
        Ok(Self { seed, duration: Duration::from_secs(seconds), ids, faults })
    }
}
