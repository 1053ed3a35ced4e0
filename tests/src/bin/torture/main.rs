//! Many clients draw from every kind of generator, on six servers, while faults strike at random.
//!
//! Every ID that a client sees is checked for repeats and order. The seed fixes the faults and
//! each client's dice, but not how the operating system interleaves them.

mod audit;
mod client;
mod faults;
mod history;
mod kinds;
mod ledger;
mod limits;
mod options;
mod sites;
#[cfg(test)]
mod tests;
mod totals;
mod watch;

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;

use client::{Client, Plan, Stop};
use ledger::{Ledger, Verdict};
use options::Options;
use sites::{Role, Site};
use totals::Totals;
use watch::{Crew, Pulse};

/// A fault can miss, as when the worker that it was to kill has just left.
const TRIES_FOR_A_FAULT: u32 = 10;

/// All that the threads of a run share.
pub struct World {
    pub sites: Vec<Site>,
    pub ledger: Ledger,
    pub totals: Totals,
    pub started: Instant,
    is_over: AtomicBool,
}

fn main() -> ExitCode {
    let options = match Options::parse(std::env::args().skip(1)) {
        Ok(options) => options,
        Err(complaint) => {
            eprintln!("{complaint}\n{}", options::USAGE);
            return ExitCode::from(2);
        }
    };
    let seed = options.seed;
    println!("torture: seed {seed}");
    let (sites, ledger) = (sites::start(), Ledger::new(options.provokes_limits));
    let (totals, is_over) = Default::default();
    // Never freed, since a thread that hangs is never joined.
    let world =
        Box::leak(Box::new(World { sites, ledger, totals, started: Instant::now(), is_over }));

    let verdict = run(world, options);
    world.totals.print();
    world.ledger.repeats.print("IDs that repeated within a documented limit");
    world.ledger.steps_back.print("IDs that stepped back within a documented limit");
    let elapsed = world.started.elapsed();
    match verdict {
        Ok(()) => {
            println!("torture: passed in {elapsed:.0?} with seed {seed}");
            ExitCode::SUCCESS
        }
        Err(what) => {
            watch::describe(world);
            eprintln!("torture: FAILED after {elapsed:.0?} with seed {seed}: {what}");
            ExitCode::FAILURE
        }
    }
}

fn run(world: &'static World, options: Options) -> Verdict {
    let mut rng = Rng::with_seed(options.seed);
    let mut crew = Crew::default();
    for site in &world.sites {
        let crowd = if site.role == Role::Alone { 6 } else { 3 };
        let others = site.databases()[1..].iter();
        for database in others.chain(std::iter::repeat_n(&site.databases()[0], crowd)) {
            let rng = rng.fork();
            crew.spawn(format!("a client of {}", site.name), move |pulse| {
                keep_drawing(world, site, database, rng, pulse)
            });
        }
    }
    let dice = rng.fork();
    crew.spawn("the fault".into(), move |pulse| keep_striking(world, &options, dice, pulse));
    crew.watch(world)?;

    for site in &world.sites {
        let rng = rng.fork();
        crew.spawn(format!("the audit of {}", site.name), move |_| audit::audit(world, site, rng));
    }
    crew.watch(world)
}

fn keep_drawing(
    world: &World,
    site: &Site,
    database: &'static str,
    mut rng: Rng,
    pulse: &Pulse,
) -> Verdict {
    let mut client = Client::new(world, site, database, rng.fork());
    let kinds = site.kinds();
    while !world.is_over.load(Relaxed) {
        // Clients crowd on one kind for a while, so that they race.
        let in_fashion = world.started.elapsed().as_millis() as usize / 250 % kinds::KINDS.len();
        let index = if rng.bool() { in_fashion % kinds.len() } else { rng.usize(..kinds.len()) };
        match client.run(&Plan::random(kinds[index], &mut rng)) {
            Ok(()) => pulse.beat(),
            Err(Stop::Violation(what)) => return Err(what),
            Err(Stop::Refused) => sleep(Duration::from_millis(20)),
            Err(Stop::Interrupted(error)) => {
                let cause = if error.code.is_empty() { "connection lost" } else { &error.code };
                world.totals.interruptions.add(cause, 1);
            }
        }
        if rng.u32(..100) == 0 {
            client.disconnect();
        }
    }
    Ok(())
}

/// Deals the faults like cards, so that a short run meets as many kinds as it can.
fn keep_striking(world: &World, options: &Options, mut rng: Rng, pulse: &Pulse) -> Verdict {
    // The totals also list a fault that never found anything to hit.
    options.deck.iter().for_each(|fault| world.totals.faults.add(fault.name, 0));
    let mut deck = Vec::<&faults::Fault>::new();
    while world.started.elapsed() < options.duration
        || world.totals.ids.sum() < options.ids
        || world.totals.faults.sum() < options.faults
    {
        if deck.is_empty() {
            deck.extend(&options.deck);
            rng.shuffle(&mut deck);
        }
        let (fault, mut dice) = (deck.pop().unwrap(), rng.fork());
        for _ in 0..TRIES_FOR_A_FAULT {
            let has_hit = fault.inject(world, dice.fork());
            pulse.beat();
            if has_hit {
                break;
            }
        }
    }
    world.is_over.store(true, Relaxed);
    Ok(())
}
